// The main job on a phone, and with no pointer.
import { PHONE } from "../support/desktop";
import { expect, test } from "../support/fixtures";
import { MODEL_KEY } from "../support/processes";
import { FILES, FIX, addProject } from "../support/project";

const TASK = "Two tests fail. Find out why and fix it.";
const RISKY = { calls: [{ name: "execute", arguments: { command: "sudo rm -rf src" } }] };

test.use({ inDarkToo: false });

async function adopt(desktop) {
  await expect(desktop.button("Launcher")).toBeVisible();
  await desktop.ready();
  desktop.id = (await (await desktop.api("GET", "/workspaces")).json()).items[0].id;
  await addProject(desktop);
}

test("by keyboard alone", async ({ page, server, model, visitor: desktop, slide }) => {
  const { keyboard } = page;
  const tabTo = async (target) => {
    await expect(target).toBeEnabled();
    for (
      let presses = 0;
      !(await target.evaluate((element) => element === document.activeElement));
      presses++
    ) {
      expect(presses, `Tab never reaches ${target}`).toBeLessThan(60);
      const isBehind = await target.evaluate(
        (element) =>
          element.compareDocumentPosition(document.activeElement) & Node.DOCUMENT_POSITION_FOLLOWING,
      );
      await keyboard.press(isBehind ? "Shift+Tab" : "Tab");
    }
  };
  const press = (target) => tabTo(target).then(() => keyboard.press("Enter"));
  const fill = (target, text) => tabTo(target).then(() => keyboard.type(text));
  const [runs, terminal] = [desktop.window("Runs"), desktop.window("Terminal")];

  await page.goto(server.link);
  await press(desktop.button("Create a passkey"));
  await desktop.ready();
  await press(desktop.button("Create workspace"));
  await adopt(desktop);
  await press(page.getByRole("button", { name: /^Connect a model/ }));
  await tabTo(page.getByLabel("Provider"));
  await keyboard.press("End");
  await fill(page.getByLabel("URL"), `${model.url}/v1`);
  await fill(page.getByLabel("API key"), MODEL_KEY);
  await fill(desktop.window("Settings").getByLabel("Model", { exact: true }), "scripted\n");
  await expect(desktop.window("Settings")).toContainText("The agent uses");
  await keyboard.press("Alt+Shift+Q");
  await keyboard.press("Alt+Shift+E");
  await expect(terminal).toContainText("/workspace $");
  await keyboard.type("node test.js\n");
  await expect(terminal).toContainText("FAIL");

  await model.script(RISKY, ...FIX);
  await keyboard.press("Alt+Shift+J");
  await keyboard.type(`${TASK}\n`);
  await expect(desktop.card("sudo")).toBeVisible();
  await keyboard.press("Alt+Shift+Y");
  await slide("The keyboard reaches an approval", () => tabTo(desktop.button("Refuse")));
  await keyboard.press("Enter");
  await expect(runs.getByRole("status")).toHaveText("Succeeded");
  await keyboard.press("Alt+Shift+K");
  await keyboard.type("runs\n");
  await press(runs.getByRole("tab", { name: "Changes" }));
  await expect(runs.locator(".diff tr.added")).toContainText("Math.ceil");
  await press(desktop.button("Undo", runs));
  await press(desktop.button("Undo", desktop.dialog));
  await expect(runs.getByRole("status")).toHaveText("Undone");
  expect(await desktop.sh("cat src/tides.js")).toBe(FILES["src/tides.js"]);
});

test.describe(() => {
  test.use(PHONE);

  test("on a phone", async ({ page, model, visitor: desktop, slide }) => {
    const runs = desktop.window("Runs");
    await slide("Make a passkey, then a workspace", () => desktop.join());
    await slide("The welcome", async () => {
      await desktop.button("Create workspace").tap();
      await adopt(desktop);
      await desktop.useModel(model);
    });
    await slide("The launcher", () => desktop.button("Launcher").tap());
    await slide("Files", async () => {
      await page.getByRole("button", { name: /^Files Browse/ }).tap();
      await expect(desktop.item("src")).toBeVisible();
    });
    await slide("A tap opens a file", async () => {
      await desktop.item("src").tap();
      await desktop.item("tides.js").tap();
      await expect(desktop.window("Writer")).toContainText("Math.floor");
    });
    await slide("The tests fail", async () => {
      await desktop.terminal();
      await desktop.type("node test.js");
      await expect(desktop.window("Terminal")).toContainText("FAIL");
    });
    await slide("A risky action asks first", async () => {
      await model.script(RISKY, ...FIX);
      await page.getByRole("textbox", { name: "Prompt" }).fill(TASK);
      await desktop.button("Send").tap();
      await expect(desktop.card("sudo")).toBeVisible();
    });
    await slide("The run ends", async () => {
      await desktop.button("Refuse").tap();
      await expect(runs.getByRole("status")).toHaveText("Succeeded");
    });
    await slide("Read the diff", async () => {
      await runs.getByRole("tab", { name: "Changes" }).tap();
      await expect(runs.locator(".diff tr.added")).toContainText("Math.ceil");
    });
    await slide("Undo it", async () => {
      await desktop.button("Undo", runs).tap();
      await expect(desktop.dialog).toContainText("tides.js");
    });
    await desktop.button("Undo", desktop.dialog).tap();
    await expect(runs.getByRole("status")).toHaveText("Undone");
  });
});
