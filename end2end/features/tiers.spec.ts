import { PHONE } from "../support/desktop";
import { LOST_CONNECTION, expect, test } from "../support/fixtures";
import { Sprites } from "../support/processes";

// Under emulation, on a machine that other tests are using too.
const BOOT = { timeout: 150_000 };

test.use({ inDarkToo: false, settings: { CHOIR_VM_KVM: "off", CHOIR_SANDBOX_MEMORY: "512M" } });

test("a workspace switches to a virtual machine, and the banner and receipt say so", async ({
  desktop,
  server,
  slide,
  consoleErrors,
}) => {
  test.setTimeout(420_000);
  const sandboxes = desktop.window("Sandboxes");
  await slide("Once a guest is prepared, Sandboxes offers the tier", async () => {
    await server.command("vm", "prepare");
    await desktop.write("notes.txt", "kept across tiers\n");
    await (await desktop.open("Sandboxes")).getByRole("tab", { name: "Isolation" }).click();
    await expect(desktop.button("Switch to Virtual machine")).toBeVisible();
  });
  await slide("Switch", async () => {
    consoleErrors.allow(LOST_CONNECTION);
    await desktop.button("Switch to Virtual machine").click();
    await desktop.answer("Switch");
    await expect(desktop.button("Sandboxed · vm")).toBeVisible();
    await expect(sandboxes).toContainText("In use · emulation", BOOT);
  });
  await slide("Terminal has the same files, on another kernel", async () => {
    const terminal = await desktop.open("Terminal");
    await expect(terminal).toContainText("/workspace $", BOOT);
    await desktop.type("cat notes.txt; uname -r; grep -c virtiofs /proc/filesystems");
    await expect(terminal).toContainText(/kept across tiers[\s\S]*1/, BOOT);
    await desktop.button("Sandboxed · vm").click();
    await expect(desktop.page.locator("#isolation")).toContainText("under emulation");
  });
  await slide("A run's receipt names the tier", async () => {
    await desktop.page.keyboard.press("Escape");
    const runs = await desktop.prompt("$ echo more >> notes.txt");
    await expect(runs.getByRole("status")).toHaveText("Succeeded", BOOT);
    await runs.getByRole("tab", { name: "Receipt" }).click();
    await expect(runs.locator(".facts").first()).toContainText(/Sandbox\s*vm/);
  });
});

test("a workspace is made on sprites.dev, and its disk is checkpointed and restored", async ({
  desktop,
  server,
  slide,
  browser,
  consoleErrors,
}) => {
  const [sprites, sandboxes] = [new Sprites(), desktop.window("Sandboxes")];
  consoleErrors.allow(LOST_CONNECTION);
  await sprites.serve(server);
  await slide("A new workspace can take any tier that is set up", async () => {
    await desktop.reload();
    await desktop.page.getByRole("button", { name: /Tide tables/ }).click();
    await desktop.button("New workspace").click();
    await desktop.dialog.getByText("sprites.dev", { exact: true }).click();
    await expect(desktop.dialog).toContainText("where its files then stay");
  });
  await slide("Checkpoint its disk", async () => {
    await desktop.answer("Create", "Far away");
    await expect(desktop.button("Sandboxed · sprites")).toBeVisible();
    desktop.id = (await (await desktop.api("GET", "/workspaces")).json()).items[1].id;
    await desktop.sh("echo one > ~/tool");
    await (await desktop.open("Sandboxes")).getByRole("tab", { name: "Isolation" }).click();
    await desktop.button("Checkpoint the disk").click();
    await desktop.answer("Save", "Tools installed");
    await expect(desktop.button("Restore Tools installed")).toBeVisible();
  });
  await slide("Restore it. What was replaced is kept", async () => {
    await desktop.sh("rm ~/tool");
    await desktop.button("Restore Tools installed").click();
    await desktop.answer("Restore");
    await expect(sandboxes).toContainText("Before restoring v0");
    expect(await desktop.sh("cat ~/tool")).toBe("one\n");
  });
  const phone = await desktop.onAnotherDevice(browser, PHONE);
  await slide(
    "On a phone",
    async () => {
      await (await phone.open("Sandboxes")).getByRole("tab", { name: "Isolation" }).click();
      await expect(phone.window("Sandboxes")).toContainText("In use");
    },
    phone.page,
  );
  await phone.page.context().close();
});
