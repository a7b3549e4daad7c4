import { PHONE } from "../support/desktop";
import { expect, test } from "../support/fixtures";
import { addProject } from "../support/project";

test("windows snap, and the switcher and the palette find things", async ({ page, desktop, slide }) => {
  await addProject(desktop);
  await expect((await desktop.prompt("$ wc -l src/tides.js")).getByRole("status")).toHaveText("Succeeded");
  await page.keyboard.press("Alt+Shift+Q");
  const files = await desktop.open("Files");
  await slide("Dragging to an edge shows where it will land", async () => {
    await files.getByRole("heading").hover();
    await page.mouse.down();
    await page.mouse.move(2, 450, { steps: 4 });
    await expect(page.locator(".snap-preview")).toBeVisible();
  });
  await page.mouse.up();
  await expect.poll(() => files.boundingBox()).toMatchObject({ x: 6, width: 711, height: 774 });
  const terminal = await desktop.terminal();
  await terminal.getByRole("heading").click({ button: "right" });
  await desktop.choose("Bottom right");
  await expect.poll(() => terminal.boundingBox()).toMatchObject({ x: 723, y: 436, width: 711, height: 384 });

  await slide("The palette finds files and runs", async () => {
    await page.keyboard.press("Alt+Shift+K");
    await page.keyboard.type("tides");
    await expect(desktop.dialog.getByRole("option")).toHaveText([
      /wc -l.*Run$/,
      /^\s*tides.js\s*src\s*File$/,
    ]);
  });
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await expect(desktop.window("Writer")).toContainText("PERIOD");
  await page.keyboard.press("Alt+Shift+L");
  await page.keyboard.press("Alt+Shift+L");
  await slide("The switcher", async () => {
    await page.keyboard.down("Alt");
    await page.keyboard.press("Shift+S");
    await expect(desktop.dialog.getByRole("option", { selected: true })).toContainText("Terminal");
    await page.keyboard.press("Shift+S");
  });
  await page.keyboard.up("Alt");
  await expect(files.getByRole("listbox")).toBeFocused();
  await slide("The shortcuts are listed", async () => {
    await page.keyboard.press("Alt+Shift+Slash");
    await expect(desktop.window("Settings")).toContainText("Alt+Shift+Q");
  });
});

test("a theme and a wallpaper follow the person to another device", async ({
  page,
  browser,
  desktop,
  slide,
}) => {
  await page.mouse.click(100, 200, { button: "right" });
  await desktop.choose("Theme and wallpaper");
  await slide("Choose a wallpaper", () => page.getByLabel("Lagoon").check());
  const other = await desktop.onAnotherDevice(browser);
  await page.getByLabel("Dark").check();
  await expect(other.page.locator("html")).toHaveCSS("color-scheme", "dark");
  expect(await (await page.request.get(page.url())).text()).toMatch(
    /data-theme="dark" data-wallpaper="lagoon"/,
  );
  await other.page.context().close();
});

test("a phone reaches every window, and leaves the large layout as it was", async ({ browser, desktop }) => {
  const size = { width: 2560, height: 1440 };
  const large = await desktop.onAnotherDevice(browser, { viewport: size, screen: size });
  const saved = async (screen) =>
    (await desktop.api("GET", `/workspaces/${desktop.id}/layout?screen=${screen}`)).text();
  await large.drag((await large.open("Files")).getByRole("heading", { name: "Files" }), 800, 500);
  await large.open("History");
  await expect.poll(() => saved("2560x1440")).toContain("history");
  const placed = await large.window("Files").boundingBox();

  const phone = await desktop.onAnotherDevice(browser, PHONE);
  await expect(phone.window("History")).toBeInViewport({ ratio: 1 });
  await expect(await phone.raise("Files")).toBeInViewport({ ratio: 1 });
  await phone.button("Close", phone.window("Files")).tap();
  await expect.poll(() => saved("844x390")).not.toContain("files");
  await large.reload();
  expect(await large.window("Files").boundingBox()).toEqual(placed);
  await Promise.all([large, phone].map(({ page }) => page.context().close()));
});

test("the welcome leads to a first run, and a run that ends unwatched is announced", async ({
  page,
  desktop,
  model,
  slide,
}) => {
  await slide("The welcome", () => expect(page.getByText("Try a run")).toBeVisible());
  await page.getByText("Try a run").click();
  await expect(desktop.window("Runs").getByRole("status")).toHaveText("Succeeded");
  expect(await desktop.sh("cat hello.md")).toContain("A run wrote this");

  await desktop.useModel(model);
  await model.script({ text: "It is a greeting.", hold: true });
  await expect(await desktop.prompt("What is in hello.md?")).toContainText("It is a greeting.");
  await desktop.button("Close", desktop.window("Runs")).click();
  await model.release();
  await expect(page.locator(".toast")).toContainText("Run succeeded");
  await slide("Notifications", () => desktop.button("Notifications").click());
  await page.locator("#notifications").getByText("What is in").click();
  await expect(desktop.window("Runs")).toContainText("It is a greeting.");
});
