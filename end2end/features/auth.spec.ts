import { expect, test } from "../support/fixtures";

test("Auth makes and revokes a token", async ({ desktop, server, slide }) => {
  const auth = await desktop.open("Auth");
  await desktop.button("New token", auth).click();
  await slide("A token is shown once", () => desktop.answer("Create", "Backups"));
  const headers = { authorization: `Bearer ${await desktop.dialog.locator(".secret").textContent()}` };
  const status = async () => (await fetch(`${server.origin}/api/v1/me`, { headers })).status;
  await slide("Passkeys, sessions and tokens", async () => {
    await desktop.answer("Close");
    await expect(auth.getByRole("listitem")).toHaveCount(3);
  });
  expect(await status()).toBe(200);
  await desktop.button("Revoke", auth).click();
  await desktop.answer("Revoke");
  await expect.poll(status).toBe(401);
});
