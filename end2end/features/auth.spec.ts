import { expect, test } from "../support/fixtures";

test("an MCP token comes as a client’s config, and its calls show as a run", async ({
  page,
  desktop,
  slide,
}) => {
  await desktop.button("New token", await desktop.open("Auth")).click();
  await slide("A token names what it can do, and where", async () => {
    await desktop.dialog.getByLabel("Scope").selectOption("mcp");
    for (const label of ["Write and edit files", "Tide tables"])
      await desktop.dialog.getByLabel(label).check();
  });
  await desktop.answer("Create", "Laptop");
  await slide("The config is ready to paste", () => expect(desktop.dialog).toContainText("mcpServers"));
  const { url, headers } = JSON.parse(await desktop.dialog.locator(".secret").textContent()).mcpServers.choir;
  await desktop.button("Close", desktop.dialog).click();
  await expect(desktop.window("Auth")).toContainText("MCP: read, write in Tide tables");
  const params = { name: "write", arguments: { path: "hello.md", content: "# Hello\n" } };
  await page.request.post(url, {
    headers: { ...headers, accept: "application/json, text/event-stream" },
    data: { jsonrpc: "2.0", id: 1, method: "tools/call", params },
  });
  await slide("Its calls are a run like any other", async () =>
    expect(await desktop.open("Runs")).toContainText(/Laptop, over MCP[^]*Write\s*hello.md/),
  );
});

test("Auth makes and revokes a token", async ({ desktop, server, slide }) => {
  const auth = await desktop.open("Auth");
  await desktop.button("New token", auth).click();
  await slide("A token is shown once", () => desktop.answer("Create", "Backups"));
  const headers = { authorization: `Bearer ${await desktop.dialog.locator(".secret").textContent()}` };
  const status = async () => (await fetch(`${server.origin}/api/v1/me`, { headers })).status;
  await slide("Passkeys, sessions and tokens", async () => {
    await desktop.answer("Close");
    await expect(auth.getByRole("listitem")).toHaveCount(5);
  });
  expect(await status()).toBe(200);
  await desktop.button("Revoke", auth).click();
  await desktop.answer("Revoke");
  await expect.poll(status).toBe(401);
});
