import { expect, test } from "../support/fixtures";
import { picture } from "../support/media";
import { FILES, addProject } from "../support/project";

const TIDES = FILES["src/tides.js"];

test("History filters, compares, names and restores a part", async ({ page, server, desktop, slide }) => {
  test.slow();
  await addProject(desktop);
  await desktop.write("chart.png", picture(server, "old.png"));
  const history = await desktop.open("History");
  const entries = history.locator(".entry");
  await desktop.button("New checkpoint", history).click();
  await desktop.answer("Save checkpoint", "Before the rewrite");
  await desktop.write("src/tides.js", TIDES.replace("floor", "ceil"));
  await desktop.terminal();
  await desktop.type("echo Mind the wind. >> README.md; mkdir node_modules");
  await expect(entries.first()).toContainText("Changed in Terminal");
  await desktop.button("Close", desktop.window("Terminal")).click();
  await slide("An image is compared as pictures", async () => {
    await desktop.write("chart.png", picture(server, "new.png", "testsrc=s=800x640"));
    await expect(history.locator("figcaption")).toHaveText(["Before", "After"]);
    await expect(history.locator("figure img").first()).toHaveJSProperty("naturalWidth", 960);
    await expect(history.locator("figure img").last()).toHaveJSProperty("naturalWidth", 800);
  });
  await slide("Text goes side by side", async () => {
    await entries.filter({ hasText: "Saved src/tides.js" }).first().click();
    await desktop.button("Side by side", history).click();
    await expect(history.locator("tr", { hasText: "floor" })).toContainText("ceil");
  });
  await slide("Filter by author", async () => {
    await history.getByLabel("Show", { exact: true }).selectOption("Terminal");
    await expect(entries).toHaveText([/Changed in Terminal/]);
  });
  await history.getByLabel("Show", { exact: true }).selectOption("Everyone");
  await slide("Compare any two", async () => {
    await entries.filter({ hasText: "Before the rewrite" }).click();
    await desktop.button("More", history).click();
    await desktop.choose("Compare others with this");
    await entries.filter({ hasText: "Changed in Terminal" }).click();
    await expect(history.locator(".file-diff .path")).toHaveText(["README.md", "src/tides.js"]);
  });
  await desktop.button("Stop comparing", history).click();
  await slide("The files as they were", async () => {
    await entries.filter({ hasText: "Before the rewrite" }).click();
    await history.getByRole("tab", { name: "Files as they were" }).click();
    await expect(desktop.button("Restore src", history)).toBeVisible();
  });
  await slide("One folder is restored, after a look at what will change", async () => {
    await desktop.button("Restore src", history).click();
    await expect(desktop.dialog.getByRole("listitem")).toHaveText([/src\/tides\.js/]);
  });
  await desktop.answer("Restore");
  await expect(entries.first()).toContainText("Restored src to: Before the rewrite");
  expect(await desktop.sh("cat src/tides.js; tail -1 README.md")).toBe(`${TIDES}Mind the wind.\n`);
  await slide("What is used, and what is not protected", async () => {
    await desktop.button("Storage", history).click();
    await expect(desktop.dialog).toContainText(/of its 2 GiB.*node_modules/);
  });
  await page.keyboard.press("Escape");

  await desktop.open("Files");
  await desktop.item("README.md").click({ button: "right" });
  await slide("One file’s versions", async () => {
    await desktop.choose("Versions");
    await expect(entries).toHaveText([/Changed in Terminal/, /Saved README\.md/]);
  });
  await slide("On a phone", () => page.setViewportSize({ width: 390, height: 844 }));
});

test("a conflict opens in a merge view, and the undo can be undone", async ({
  desktop,
  slide,
  consoleErrors,
}) => {
  consoleErrors.allow(/status of 409/);
  await addProject(desktop);
  const runs = await desktop.prompt("$ sed -i 's/ + 25;/;/; s/floor/round/' src/tides.js");
  await expect(runs.getByRole("status")).toHaveText("Succeeded");
  const mine = TIDES.replace(" + 25;", " + 26;").replace("floor", "ceil");
  await desktop.write("src/tides.js", mine);
  await slide("Each clash is a choice", async () => {
    await desktop.button("Undo", runs).click();
    await expect(desktop.button("Undo this", desktop.dialog)).toHaveCount(2);
  });
  await desktop.button("Undo this", desktop.dialog).first().click();
  await desktop.answer("Continue");
  await expect(desktop.dialog).toContainText("This is what will happen");
  await desktop.answer("Undo");
  const content = async () => String(await desktop.read("src/tides.js"));
  await expect.poll(content).toBe(TIDES.replace("floor", "ceil"));

  const history = await desktop.open("History");
  await expect(history.getByRole("heading", { name: /^Undid/ })).toBeVisible();
  await desktop.button("Undo", history).click();
  await desktop.answer("Undo");
  await expect.poll(content).toBe(mine);
});

test("the drive’s dialog gives the steps and a password, and what it saves is in History", async ({
  page,
  desktop,
  slide,
}) => {
  const note = (name) => desktop.dialog.getByRole("note", { name });
  await desktop.button("Drive", await desktop.open("Files")).click();
  await slide("Steps for each system", async () => {
    await desktop.dialog.getByLabel("Windows").check();
    await desktop.answer("New password");
    await expect(desktop.dialog).toContainText("Map network drive");
    await expect(desktop.button("Revoke")).toBeVisible();
  });
  const [url, password] = [await note("Address").textContent(), await note("Password").textContent()];
  const headers = { authorization: `Basic ${btoa(`me:${password}`)}` };
  const save = async () => (await fetch(`${url}log.txt`, { method: "PUT", body: "Calm\n", headers })).status;
  expect(await save()).toBe(201);
  await desktop.answer("Revoke");
  await expect(note("Password")).toBeHidden();
  expect(await save()).toBe(401);
  await page.keyboard.press("Escape");
  await expect((await desktop.open("History")).locator(".entry")).toHaveText([/Saved log\.txt\s*The drive/]);
});
