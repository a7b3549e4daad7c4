import { Desktop, PHONE } from "../support/desktop";
import { addAuthenticator, expect, test } from "../support/fixtures";

test.use({ settings: { CHOIR_CHANNEL_COOLDOWN_SECONDS: "1", CHOIR_RECOVERY_WAIT_SECONDS: "1" } });
test.setTimeout(240_000);

async function newDevice(browser, server, options) {
  const page = await (await browser.newContext(options)).newPage();
  await addAuthenticator(page);
  return new Desktop(page, server);
}

async function codeOn(outside, service, words) {
  await expect.poll(() => outside.lastOn(service)).toContain(words);
  return (await outside.lastOn(service)).match(/code is (\w{8})/)[1];
}

test("a lost passkey is recovered by two channels", async ({
  page,
  browser,
  visitor,
  server,
  outside,
  slide,
  consoleErrors,
}) => {
  await outside.serve(server);
  await visitor.join();
  await visitor.button("Create workspace").click();
  await slide("Until there are recovery codes, the top bar says so", async () => {
    await visitor.button("No recovery codes").click();
    await expect(visitor.dialog).toContainText("If you lose your passkey");
  });
  await visitor.button("Get recovery codes").click();
  await slide("They are shown once", () =>
    expect(visitor.dialog.locator(".secret")).toContainText(/(\w{5}-){3}\w{5}/),
  );
  await visitor.answer("Close");
  await expect(visitor.button("No recovery codes")).toHaveCount(0);
  const auth = await visitor.open("Auth");
  const row = (name) => auth.getByRole("listitem").filter({ hasText: name });
  await visitor.button("Add", row("Email")).click();
  await visitor.dialog.getByLabel("Address").fill("admin@example.com");
  await visitor.answer("Send a code");
  await visitor.dialog.getByLabel("Code").fill(await codeOn(outside, "email", "Type it into Auth"));
  await visitor.answer("Verify");
  await visitor.button("Add", row("Telegram")).click();
  await slide("Telegram is bound by a link", () =>
    expect(visitor.dialog.getByAltText("QR code")).toBeVisible(),
  );
  const text = `/start ${(await visitor.dialog.locator(".secret").textContent()).split("start=")[1]}`;
  await outside.ask("/services/update", {
    message: { from: { id: 5551 }, chat: { id: 5551, type: "private" }, text },
  });
  await visitor.answer("Close");
  await slide("Two channels and ten codes", () => expect(row("Telegram")).toContainText("•••551"));
  await page.waitForTimeout(1000);

  const laptop = await newDevice(browser, server);
  await laptop.page.goto(server.origin);
  await laptop.page.getByRole("link", { name: "Lost your passkey?" }).click();
  await expect(laptop.button("Send codes")).toBeEnabled();
  await slide(
    "On a new laptop, with no passkey",
    () => laptop.page.getByLabel("Your name or email").fill("admin"),
    laptop.page,
  );
  await laptop.button("Send codes").click();
  await slide("A device that is still signed in could cancel it", () =>
    expect(visitor.card("Someone is recovering")).toBeVisible(),
  );
  const code = await codeOn(outside, "email", "asked to recover");
  await laptop.page.goto("about:blank");
  await laptop.page.goto(`${server.origin}/recover#${code}`);
  await slide(
    "The mail’s link only fills the field",
    () => expect(laptop.page.getByLabel("Code")).toHaveValue(code),
    laptop.page,
  );
  await laptop.button("Continue").click();
  await slide(
    "One proof of two",
    () => expect(laptop.page.locator(".proofs")).toHaveText("Email"),
    laptop.page,
  );
  await laptop.page.getByLabel("Code").fill(await codeOn(outside, "telegram", "asked to recover"));
  await laptop.button("Continue").click();
  await slide(
    "It ends in a new passkey",
    () => expect(laptop.button("Create a passkey")).toBeEnabled(),
    laptop.page,
  );
  consoleErrors.allow(/401/);
  await laptop.button("Create a passkey").click();
  await laptop.ready();
  await expect(laptop.page.getByTitle("Workspaces")).toHaveText("My project");
  await slide("The old session has ended", () =>
    expect(visitor.button("Sign in with a passkey")).toBeVisible(),
  );
  await laptop.page.context().close();
});

test("a phone is added by its link, and an admin confirms a user’s recovery", async ({
  page,
  browser,
  desktop,
  server,
  slide,
  consoleErrors,
}) => {
  const auth = await desktop.open("Auth");
  const taken = async () => {
    const link = await desktop.dialog.locator(".secret").textContent();
    await desktop.answer("Close");
    return link;
  };
  // As the server answers once the last touch is five minutes old.
  consoleErrors.allow(/403/);
  await page.route(
    "**/device-links",
    (route) => route.fulfill({ status: 403, json: { error: { code: "touch_required", message: "" } } }),
    { times: 1 },
  );
  const touched = page.waitForResponse((reply) => reply.url().endsWith("/touch") && reply.ok());
  await desktop.button("Add a phone").click();
  await touched;
  await slide("A phone scans this", () => expect(desktop.dialog.getByAltText("QR code")).toBeVisible());
  const phone = await newDevice(browser, server, PHONE);
  await phone.join(await taken());

  await expect(desktop.button("Rename", auth)).toHaveCount(2);
  await desktop.button("Rename", auth).last().click();
  await desktop.answer("Rename", "My phone");
  await slide(
    "Auth, on that phone",
    async () => expect(await phone.open("Auth")).toContainText("My phone"),
    phone.page,
  );
  await phone.page.context().close();

  await desktop.button("Invite", auth).click();
  await desktop.answer("Invite", "second");
  const user = await newDevice(browser, server);
  await user.join(await taken());
  const [code] = (await (await user.api("POST", "/recovery-codes")).json()).codes;
  await user.page.goto(`${server.origin}/recover`);
  for (const [label, text, action] of [
    ["Your name or email", "second", "Send codes"],
    ["Code", code, "Continue"],
  ]) {
    await expect(user.button(action)).toBeEnabled();
    await user.page.getByLabel(label).fill(text);
    await user.button(action).click();
  }
  await slide(
    "With no channel, an admin is the second proof",
    () => expect(user.page.locator(".secret")).toBeVisible(),
    user.page,
  );
  const row = auth.getByRole("listitem").filter({ hasText: "second" });
  await desktop.button("Quotas", row).click();
  await slide("Quotas", () => desktop.dialog.getByLabel("Workspaces").fill("3"));
  await desktop.answer("Save");
  await slide("Users", () => expect(row).toContainText("asks to recover · 3 workspaces"));
  await desktop.button("Confirm", row).click();
  await desktop.dialog.getByLabel("Their reference").fill(await user.page.locator(".secret").textContent());
  await desktop.answer("Confirm");
  await user.button("Create a passkey").click();
  await user.ready();
  await user.page.context().close();
});

test("an admin helps someone who has lost everything", async ({ browser, desktop, server, slide }) => {
  const user = await newDevice(browser, server);
  await user.join((await (await desktop.api("POST", "/invitations", { name: "second" })).json()).url);
  const laptop = await newDevice(browser, server);
  await laptop.page.goto(`${server.origin}/recover`);
  await expect(laptop.button("Send codes")).toBeEnabled();
  await laptop.page.getByLabel("Your name or email").fill("second");
  await laptop.button("Send codes").click();
  await slide("With no code to give", () => expect(laptop.button("Ask an admin")).toBeEnabled(), laptop.page);
  const row = (await desktop.open("Auth")).getByRole("listitem").filter({ hasText: "second" });
  await desktop.button("Help sign in", row).click();
  await laptop.button("Ask an admin").click();
  await slide("The admin hears their reference", async () =>
    desktop.dialog.getByLabel("Their reference").fill(await laptop.page.locator(".secret").textContent()),
  );
  await desktop.answer("Confirm");
  await laptop.button("Create a passkey").click();
  await laptop.ready();
  for (const device of [user, laptop]) await device.page.context().close();
});
