import { join } from "node:path";

import { LOST_CONNECTION, expect, test } from "../support/fixtures";

const buildOf = (page) => page.locator("html").getAttribute("data-build");
const workerIsReady = (page) =>
  expect.poll(() => page.evaluate(() => navigator.serviceWorker.controller?.state)).toBe("activated");

test("Chromium can install it, and a push becomes a notification", async ({
  playwright,
  server,
  desktop,
  launchOptions,
}) => {
  // Neither works in a private window, which is what a test gets otherwise.
  const context = await playwright.chromium.launchPersistentContext(join(server.folder, "profile"), {
    ...launchOptions,
    channel: "chromium",
    permissions: ["notifications"],
  });
  await context.addCookies(await desktop.page.context().cookies());
  const page = await context.newPage();
  const [devtools, faults] = [
    await context.newCDPSession(page),
    async () => (await devtools.send("Page.getInstallabilityErrors")).installabilityErrors,
  ];
  await page.goto(`${server.origin}/healthz`);
  expect(await faults()).not.toEqual([]);
  await page.goto(server.origin);
  await workerIsReady(page);
  expect(await faults()).toEqual([]);

  const registered = new Promise((found) =>
    devtools.on(
      "ServiceWorker.workerRegistrationUpdated",
      ({ registrations }) => registrations[0] && found(registrations[0]),
    ),
  );
  await devtools.send("ServiceWorker.enable");
  const [{ registrationId }, worker] = [await registered, context.serviceWorkers()[0]];
  await page.reload();
  await page.bringToFront();
  await expect
    .poll(() => worker.evaluate(async () => (await self.clients.matchAll()).some((one) => one.focused)))
    .toBe(true);
  const run = await (
    await desktop.api("POST", `/workspaces/${desktop.id}/runs`, { command: "echo pushed" })
  ).json();
  const data = JSON.stringify({
    tag: run.id,
    title: "Run succeeded",
    body: "echo pushed",
    workspace_id: desktop.id,
    run_id: run.id,
    needs_answer: false,
  });
  // Chromium can forget a notification that is asked for while it is being shown, so wait for that.
  await worker.evaluate(() => {
    const show = self.registration.showNotification.bind(self.registration);
    self.registration.showNotification = async (...given) => {
      await show(...given);
      self.hasShown = true;
    };
  });
  await devtools.send("ServiceWorker.deliverPushMessage", { origin: server.origin, registrationId, data });
  await expect.poll(() => worker.evaluate(() => self.hasShown)).toBe(true);
  const shown = () =>
    worker.evaluate(async () =>
      (await self.registration.getNotifications()).map((one) => [one.title, one.data]),
    );
  await expect.poll(shown).toEqual([["Run succeeded", `/#${desktop.id}/${run.id}`]]);
  await page.goto(server.origin + (await shown())[0][1]);
  await expect(page.locator(".window .output")).toHaveText("pushed");
  await context.close();
});

test("it opens offline, comes back by itself, and takes a new build with the draft kept", async ({
  page,
  server,
  desktop,
  slide,
  consoleErrors,
}) => {
  consoleErrors.allow(LOST_CONNECTION);
  await desktop.write("notes.txt", "saved");
  const writer = await desktop.openFile("notes.txt");
  await writer.getByText("saved", { exact: true }).click();
  await page.keyboard.type(" and a draft");
  await page.getByRole("textbox", { name: "Prompt" }).fill("half a prompt");
  await workerIsReady(page);
  await slide("With the server away, it says so", async () => {
    await server.stop();
    await page.reload();
    await expect(page.getByRole("heading")).toHaveText("Choir cannot reach its server");
  });
  await server.start();
  await expect(writer).toContainText("saved and a draft");

  const [first, next] = [await buildOf(page), "0123456789abcdef"];
  const fetched = page.context().waitForEvent("serviceworker", { timeout: 60_000 });
  await server.becomeBuild(first, next);
  await expect(page.locator("html")).toHaveAttribute("data-build", next);
  await expect(writer).toContainText("saved and a draft");
  await expect(page.getByRole("textbox", { name: "Prompt" })).toHaveValue("half a prompt");

  // The new worker waits, through a reload too, until the last tab has gone.
  const worker = await fetched;
  const state = () => worker.evaluate(() => self.serviceWorker.state);
  await expect.poll(state).toBe("installed");
  await page.reload();
  await expect(writer).toContainText("saved and a draft");
  expect(await state()).toBe("installed");
  await page.close();
  await expect.poll(() => worker.evaluate(() => caches.keys())).toEqual([next]);
  const kept = await worker.evaluate(
    async (name) => (await (await caches.open(name)).keys()).map(({ url }) => url),
    next,
  );
  expect(kept.filter((url) => !url.includes(`/assets/${next}/`))).toEqual([`${server.origin}/offline`]);
});
