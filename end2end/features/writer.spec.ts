import { LOST_CONNECTION, expect, test } from "../support/fixtures";
import { picture } from "../support/media";
import { addProject } from "../support/project";
import { append, save, sheet } from "../support/writer";

test("files as people save them change only where they are edited", async ({ page, desktop, slide }) => {
  const forms = {
    "bom-crlf.sh": (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`),
    "mixed.txt": (text) => Buffer.from(text.replace("\n", "\r\n")),
    "old-mac.txt": (text) => Buffer.from(text.replaceAll("\n", "\r")),
    "wide.txt": (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
    "wide-be.txt": (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
    "latin.txt": (text) => Buffer.from(text, "latin1"),
  };
  const writer = desktop.window("Writer");
  for (const [name, form] of Object.entries(forms)) {
    await desktop.write(name, form("café\ntwo\nthree"));
    await desktop.sh(`chmod 755 ${name}`);
    await expect(sheet(await desktop.openFile(name))).toContainText("café");
    await append(writer, "two", "!");
    await save(writer);
    expect(await desktop.read(name), name).toEqual(form("café\ntwo!\nthree"));
    expect(await desktop.sh(`stat -c %a ${name}`)).toBe("755\n");
  }
  await slide("A character that the encoding lacks stops the save", async () => {
    await page.keyboard.insertText("你");
    await page.keyboard.press("Control+s");
    await expect(writer.getByRole("alert")).toContainText("Latin-1 has no “你”");
  });
  await desktop.button("Save as UTF-8").click();
  await expect.poll(async () => String(await desktop.read("latin.txt"))).toBe("café\ntwo!你\nthree");

  await desktop.sh("head -c 999 /dev/zero > blob.bin; seq 900000 > huge.log");
  await expect(sheet(await desktop.openFile("huge.log"))).toContainText("It is over 4 MiB");
  await slide("A binary file is not opened", async () =>
    expect(sheet(await desktop.openFile("blob.bin"))).toContainText("It is not text"),
  );
});

test("neither the person nor another writer loses work", async ({
  page,
  context,
  desktop,
  slide,
  consoleErrors,
}) => {
  consoleErrors.allow(/status of 412/);
  await desktop.sh("seq -f 'line %g' 9 > a.txt");
  const writer = await desktop.openFile("a.txt");
  await desktop.sh("sed -i s/5/five/ a.txt");
  await expect(writer).toContainText("line five");
  await append(writer, "line 1", " mine");
  await desktop.sh("sed -i s/9/N/ a.txt");
  await save(writer);
  expect(await desktop.sh("sed -n '1p;9p' a.txt")).toBe("line 1 mine\nline N\n");

  consoleErrors.allow(LOST_CONNECTION);
  await context.setOffline(true);
  await append(writer, "line 3", " draft");
  await page.keyboard.press("Control+s");
  await expect(writer.getByRole("alert")).toContainText("cannot be reached");
  await context.setOffline(false);
  await desktop.reload();
  await expect(writer).toContainText("line 3 draft");
  await slide("A draft outlives a reload, and a clash is pointed out", async () => {
    await desktop.sh("sed -i 's/3/3 theirs/; s/7/seven/' a.txt");
    await expect(writer.getByRole("alert")).toContainText("also changed on disk");
  });
  await slide("Compare the two", async () => {
    await desktop.button("Compare").click();
    await expect(writer).toContainText("1 conflict to settle");
  });
  await desktop.button("Keep mine", writer).click();
  await save(writer);
  expect(await desktop.sh("sed -n '3p;7p' a.txt")).toBe("line 3 draft\nline seven\n");

  await append(writer, "line 2", " unsaved");
  await desktop.button("Close a.txt").click();
  await desktop.answer("Discard");
  await expect(writer).toContainText("No file is open");
  await expect(await desktop.openFile("a.txt")).toContainText("line 2line 3");
});

test("tabs, find and replace, and a live preview", async ({ page, server, desktop, slide }) => {
  await addProject(desktop);
  await desktop.write("chart.png", picture(server, "chart.png", "gradients=s=480x160:seed=2"));
  const writer = await desktop.openFile("tides.js");
  await slide("Find and replace", async () => {
    await desktop.button("Find and replace").click();
    await page.keyboard.type("PERIOD");
    await writer.getByLabel("match case").check();
    await writer.getByRole("textbox", { name: "Replace" }).pressSequentially("CYCLE");
    await expect(writer.locator(".cm-searchMatch")).toHaveCount(3);
  });
  await desktop.button("replace all").click();
  await desktop.openFile("README.md");
  await slide("Markdown is shown as it is typed", async () => {
    await append(
      writer,
      "Finds the next",
      "\n\n![A chart](chart.png)\n\n## Use\n\nRun `npm test` **first**.",
    );
    await expect(writer.getByRole("article").locator("strong")).toHaveText("first");
    await expect(writer.getByRole("article").locator("img")).toHaveJSProperty("naturalWidth", 480);
  });
  await desktop.button("tides.js", writer).click();
  await expect(sheet(writer).locator(".cm-content")).toContainText("periods * CYCLE");
});

test("a prompt from the pane proposes changes, each accepted or rejected", async ({
  page,
  desktop,
  model,
  slide,
}) => {
  await addProject(desktop);
  await desktop.useModel(model);
  const edit = (old_text, new_text) => ({
    name: "edit",
    arguments: { path: "src/tides.js", old_text, new_text },
  });
  await model.script(
    { calls: [edit("High water comes", "The sea is highest"), edit("Math.floor", "Math.ceil")] },
    { text: "Two changes." },
  );
  const [writer, before] = [await desktop.openFile("tides.js"), String(await desktop.read("src/tides.js"))];
  await slide("Select text, and ask in place", async () => {
    await append(writer, "Math.floor", "");
    await page.keyboard.press("Shift+Home");
    await page.keyboard.press("Control+Enter");
    await writer.getByPlaceholder("to the selection").fill("Find the next high water, not the last");
  });
  await slide("The change is shown inline", async () => {
    await page.keyboard.press("Enter");
    await expect(writer).toContainText("2 changes to review");
  });
  await page.keyboard.press("Control+s");
  await expect(writer.getByRole("alert")).toContainText("It was not saved. Accept or reject");
  await desktop.button("Reject", writer).first().click();
  await desktop.button("Accept", writer).press("Enter");
  await expect(writer).not.toContainText("to review");
  expect(String(await desktop.read("src/tides.js"))).toBe(before);
  await save(writer);
  expect(String(await desktop.read("src/tides.js"))).toBe(before.replace("floor", "ceil"));
});
