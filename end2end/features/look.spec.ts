// Snapshots of the key screens. The docs show one of them.
import { expect, test } from "../support/fixtures";
import { FIX, addProject } from "../support/project";

test.use({ inDarkToo: false });

test("the first page", async ({ page, server, visitor }) => {
  await page.goto(server.link);
  await expect(visitor.button("Create a passkey")).toBeEnabled();
  await expect(page).toHaveScreenshot("join.png");
});

test("the desktop", async ({ page, desktop, model, slide }) => {
  await expect(page).toHaveScreenshot("empty.png");
  await addProject(desktop);
  await desktop.useModel(model);
  await model.script(...FIX);

  const terminal = await desktop.terminal();
  await desktop.drag(terminal.locator('[data-side="e"]'), -170, 0);
  await desktop.drag(terminal.locator('[data-side="s"]'), 0, -170);
  await desktop.drag(terminal.getByRole("heading"), -356, 372);
  await desktop.type("node test.js");
  await expect(terminal).toContainText(/FAIL {2}a day later.*\$/);

  const writer = await desktop.openFile("tides.js");
  const { x, y } = await writer.boundingBox();
  await desktop.drag(writer.locator('[data-side="se"]'), -250, -110);
  await desktop.drag(writer.getByRole("heading"), 24 - x, 56 - y);

  const runs = await desktop.prompt("Two tests fail. Find out why and fix it.");
  await expect(runs.getByRole("status")).toHaveText("Succeeded");
  await expect(writer).toContainText("Math.ceil");
  await desktop.drag(runs.locator(".window-bar h2"), 0, 56 - (await runs.boundingBox()).y);
  await desktop.drag(runs.locator('[data-side="sw"]'), 24, 54);
  await page.mouse.move(0, 0);
  await expect(runs.locator(".word")).toHaveCount(2);
  await slide("Light", () => expect(page).toHaveScreenshot("desktop.png"));
  await runs.getByRole("tab", { name: "Changes" }).click();
  await page.emulateMedia({ colorScheme: "dark" });
  await expect(runs.locator(".diff tr.added .word")).toBeVisible();
  await slide("Dark", () => expect(page).toHaveScreenshot("desktop-dark.png"));
  await page.setViewportSize({ width: 390, height: 844 });
  await slide("On a phone", () => expect(page).toHaveScreenshot("phone.png"));
});
