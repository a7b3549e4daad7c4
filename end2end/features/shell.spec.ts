import { expect, test } from "../support/fixtures";

test("windows move, resize, stack, minimise and maximise, and stay so after a reload", async ({
  page,
  desktop,
  slide,
}) => {
  const [files, history] = [desktop.window("Files"), desktop.window("History")];
  await slide("The launcher finds an app", async () => {
    await desktop.button("Launcher").click();
    await page.keyboard.type("files");
    await expect(page.locator(".launcher-app")).toHaveCount(1);
  });
  await slide("Move and resize a window", async () => {
    await page.keyboard.press("Enter");
    const { x, y, width, height } = await files.boundingBox();
    await desktop.drag(files.getByRole("heading", { name: "Files" }), -300, 40);
    await desktop.drag(files.locator('[data-side="se"]'), -60, 50);
    await files.getByRole("heading", { name: "Files" }).press("ArrowRight");
    expect(await files.boundingBox()).toEqual({
      x: x - 276,
      y: y + 40,
      width: width - 60,
      height: height + 50,
    });
  });
  const placed = await files.boundingBox();
  await slide("A click brings a window to the front", async () => {
    await desktop.open("History");
    await files.click({ position: { x: 60, y: 20 } });
    await expect(files).toHaveClass(/front/);
  });
  await slide("Minimise one and maximise the other, then reload", async () => {
    await desktop.button("Minimise", files).click();
    await desktop.button("Maximise", history).click();
    await desktop.reload();
    await expect(files).toBeHidden();
    expect((await history.boundingBox()).width).toBe(1440);
  });
  await slide("On a phone, windows are cards", async () => {
    await desktop.raise("Files");
    await expect(files).toBeVisible();
    await page.setViewportSize({ width: 390, height: 844 });
    await expect(history).toBeHidden();
    await expect(files).toBeInViewport({ ratio: 1 });
  });
  await page.setViewportSize({ width: 1440, height: 900 });
  await expect.poll(() => files.boundingBox()).toEqual(placed);
});

test("each workspace has its own windows", async ({ page, desktop, slide }) => {
  await desktop.open("Files");
  await slide("A name is shown as text", async () => {
    await desktop.button("Tide tables").click();
    await desktop.button("New workspace").click();
    await desktop.answer("Create", "<b>Second</b>");
    await expect(page.getByRole("heading", { name: "<b>Second</b>" })).toBeVisible();
    await desktop.button("<b>Second</b>").click();
  });
  await desktop.button("Tide tables").click();
  await expect(desktop.window("Files")).toBeVisible();
});

test.describe(() => {
  test.use({ settings: { CHOIR_BUBBLEWRAP: "/nowhere/bwrap" } });

  test("without a sandbox, the banner gives the cause and the cure", async ({
    page,
    desktop,
    slide,
    consoleErrors,
  }) => {
    consoleErrors.allow(/status of 503/);
    await slide("Nothing runs unconfined", async () => {
      await expect(await desktop.open("Files")).toContainText("nothing was run");
      await desktop.button("No sandbox · nothing can run").click();
      await expect(page.locator("#isolation")).toContainText("sudo apt install bubblewrap");
    });
  });
});

test("the desktop starts on a page that it cannot hydrate, as `cargo install` renders", async ({
  page,
  desktop,
}) => {
  await desktop.reload();
  await expect(page.locator("body")).toHaveAttribute("data-hydrate");
  await page.addInitScript(() =>
    document.addEventListener(
      "readystatechange",
      () => {
        document.body.removeAttribute("data-hydrate");
        document.body.innerHTML = document.body.innerHTML.replaceAll("<!---->", "");
      },
      { once: true },
    ),
  );
  await desktop.reload();
  await expect(page.locator("body")).not.toHaveAttribute("data-hydrate");
  await expect(desktop.button("Launcher")).toHaveCount(1);
  await desktop.open("Files");
});

test("a console error fails a test", async ({ page }) => {
  test.fail();
  await Promise.all([page.waitForEvent("console"), page.evaluate(() => console.error("on purpose"))]);
});
