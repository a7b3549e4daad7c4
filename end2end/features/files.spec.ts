import { randomBytes } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { LOST_CONNECTION, expect, test } from "../support/fixtures";
import { picture } from "../support/media";
import { addProject } from "../support/project";

const namesIn = (files) => files.locator(".item .name");

/** As from the person's own file manager. */
async function dropFromOutside(target, files) {
  const [{ x, y, width, height }, devtools] = [
    await target.boundingBox(),
    await target.page().context().newCDPSession(target.page()),
  ];
  for (const type of ["dragEnter", "dragOver", "drop"]) {
    await devtools.send("Input.dispatchDragEvent", {
      type,
      x: x + width / 2,
      y: y + height - 60,
      data: { items: [], files, dragOperationsMask: 1 },
    });
  }
}

test("sort, select, move, copy, trash and restore", async ({ page, desktop, slide }) => {
  await addProject(desktop);
  const files = await desktop.open("Files");
  await expect(namesIn(files)).toHaveText(["src", "package.json", "README.md", "test.js"]);
  await desktop.button("Size", files).click();
  await expect(namesIn(files)).toHaveText(["src", "test.js", "package.json", "README.md"]);
  await slide("Select several, and open their menu", async () => {
    await desktop.item("test.js").click();
    await desktop.item("package.json").click({ modifiers: ["Shift"] });
    await expect(files.getByRole("status")).toHaveText("2 of 4 selected");
    await desktop.item("test.js").click({ button: "right" });
  });
  await desktop.choose("Duplicate");
  await desktop.item("test copy.js").dragTo(desktop.item("src"));
  await desktop.item("package copy.json").click();
  await page.keyboard.press("Control+x");
  await desktop.item("src").dblclick();
  await expect(namesIn(files)).toHaveCount(2);
  await page.keyboard.press("Control+v");
  await expect.poll(() => desktop.sh("ls src")).toBe("package copy.json\ntest copy.js\ntides.js\n");
  await expect(namesIn(files)).toHaveCount(3);

  await page.keyboard.press("Control+a");
  await page.keyboard.press("Delete");
  await slide("What goes to the trash can be undone", () =>
    expect(files).toContainText("This folder is empty"),
  );
  await slide("The trash", async () => {
    await desktop.button("Trash", files).click();
    await expect(files.getByRole("listitem")).toHaveCount(3);
  });
  await desktop.button("Restore", files.getByRole("listitem").filter({ hasText: "tides.js" })).click();
  await expect.poll(() => desktop.sh("ls src")).toBe("tides.js\n");

  await desktop.button("Workspace", files).click();
  await slide("Search names and contents", async () => {
    await files.getByLabel("Search").fill("tide");
    await expect(files.getByRole("region", { name: "Names" })).toContainText("src/tides.js");
    await expect(files.getByRole("region", { name: "Contents" })).toContainText("README.md:1");
  });
  await files.getByLabel("Search").fill("Math.floor");
  await files.getByRole("button", { name: /tides.js:5/ }).click();
  await expect(desktop.window("Writer").locator(".cm-activeLine")).toContainText("Math.floor");
});

test("awkward names stay exact, and are shown as text", async ({ page, desktop, slide }) => {
  const names = ["-rf", "%2e.txt", "<img src=x>.md", "a\nb", "a+b & c#1;50%.txt"];
  const files = await desktop.open("Files");
  await files
    .locator("input[multiple]")
    .setInputFiles(names.map((name) => ({ name, mimeType: "text/plain", buffer: Buffer.from(name) })));
  await expect(namesIn(files)).toHaveCount(5);
  await desktop.sh("echo odd > $'\\xff'; ln -s nothing dangling; ln -s . here; mkfifo pipe");
  await slide("Odd names, links and a pipe", () => expect(namesIn(files)).toHaveCount(9));
  for (const name of names) expect(String(await desktop.read(name))).toBe(name);

  await desktop.item("a+b & c#1;50%.txt").click({ button: "right" });
  const [download] = await Promise.all([page.waitForEvent("download"), desktop.choose("Download")]);
  expect([download.suggestedFilename(), readFileSync(await download.path(), "utf8")]).toEqual([
    names[4],
    names[4],
  ]);
  await desktop.item("here").click();
  await page.keyboard.press("Shift+Delete");
  await desktop.answer("Delete");
  await expect(namesIn(files)).toHaveCount(8);
  await desktop.item("%2e.txt").click();
  await page.keyboard.press("F2");
  await desktop.answer("Rename", "%2f.txt");
  await desktop.item("%2f.txt").click();
  await desktop.item("\ufffd").dblclick();
  await expect(desktop.window("Writer")).toContainText("odd");
});

test("a dropped folder is uploaded through a lost connection, and downloads as a zip", async ({
  page,
  server,
  desktop,
  slide,
  consoleErrors,
}) => {
  const [folder, film] = [join(server.folder, "Harbour"), randomBytes(40_000_000)];
  mkdirSync(join(folder, "empty"), { recursive: true });
  writeFileSync(join(folder, "film.bin"), film);
  for (const [name, source] of [
    ["deep.jpg"],
    ["bars.png", "smptebars"],
    ["dawn over the old harbour wall.webp", "gradients=s=400x600:seed=4"],
  ]) {
    writeFileSync(join(folder, name), picture(server, name, source));
  }
  const files = await desktop.open("Files");
  consoleErrors.allow(LOST_CONNECTION);
  const [offsets, cut] = [[], { isOn: true }];
  await page.route("**/uploads/*-40000000", (route) => {
    const offset = Number(route.request().headers()["upload-offset"] ?? -1);
    offsets.push(offset);
    return offset > 0 && cut.isOn ? route.abort("connectionreset") : route.continue();
  });
  await slide("An upload shows its progress", async () => {
    await expect(files).toContainText("This folder is empty");
    await dropFromOutside(files, [folder]);
    await expect.poll(() => Math.max(...offsets)).toBeGreaterThan(0);
    await expect(files.getByRole("progressbar")).toBeVisible();
  });
  cut.isOn = false;
  await desktop.item("Harbour").dblclick();
  await slide("A grid, with thumbnails", async () => {
    await desktop.button("Grid").click();
    await expect(namesIn(files)).toHaveText(["empty", "bars.png", /^dawn/, "deep.jpg", "film.bin"]);
    await expect(desktop.item("deep.jpg").locator("img")).toHaveJSProperty("naturalWidth", 960);
  });
  expect(offsets.filter((offset) => offset === 0)).toHaveLength(1);
  expect((await desktop.read("Harbour/film.bin")).equals(film)).toBe(true);

  await desktop.write("Harbour/deep.jpg", "older");
  await dropFromOutside(files, [join(folder, "deep.jpg")]);
  await desktop.answer("Replace");
  await expect.poll(async () => (await desktop.read("Harbour/deep.jpg")).length).toBeGreaterThan(1000);
  await files.getByRole("listbox").click({ button: "right", position: { x: 300, y: 300 } });
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    desktop.choose("Download this folder"),
  ]);
  expect([download.suggestedFilename(), readFileSync(await download.path()).length > film.length]).toEqual([
    "Harbour.zip",
    true,
  ]);
});

test("a drop lands where the highlight shows, and a script stays executable", async ({
  page,
  server,
  desktop,
  slide,
}) => {
  await desktop.sh("mkdir sub; echo old > run.sh; chmod 755 run.sh");
  writeFileSync(join(server.folder, "run.sh"), "new\n");
  const [files, devtools] = [await desktop.open("Files"), await page.context().newCDPSession(page)];
  const data = { items: [], files: [join(server.folder, "run.sh")], dragOperationsMask: 1 };
  const drag = async (name, ...types) => {
    await expect(desktop.item(name)).toBeVisible();
    const { x, y } = await desktop.item(name).boundingBox();
    for (const type of types)
      await devtools.send("Input.dispatchDragEvent", { type, x: x + 60, y: y + 10, data });
  };
  await drag("sub", "dragEnter", "dragOver", "dragOver");
  await slide("Over a folder", () => expect(desktop.item("sub")).toHaveClass(/target/));
  await drag("sub", "drop");
  await expect.poll(() => desktop.sh("ls sub")).toBe("run.sh\n");
  await drag("run.sh", "dragEnter", "dragOver", "dragOver");
  await slide("Over anything else", () => expect(files.locator(".target")).toHaveClass(/listing/));
  await drag("run.sh", "drop");
  await desktop.answer("Replace");
  await expect.poll(() => desktop.sh("cat run.sh; stat -c %a run.sh")).toBe("new\n755\n");
});

test("a change in the sandbox shows at once, and a file can be dragged to other apps", async ({
  page,
  desktop,
}) => {
  const files = await desktop.open("Files");
  await page.keyboard.press("Alt+Shift+H");
  const terminal = await desktop.terminal();
  await page.keyboard.press("Alt+Shift+L");
  // Output that never pauses keeps a checkpoint from bringing the news instead.
  await desktop.type(`echo neap > "it's new"; while :; do echo -n .; sleep 0.2; done`);
  await expect(namesIn(files)).toHaveText(["it's new"]);
  await page.keyboard.press("Control+c");
  await page.keyboard.type("cat ");
  await desktop.item("it's new").dragTo(terminal);
  await desktop.type("");
  await expect(terminal).toContainText(/new'\s*neap/);
  await desktop.item("it's new").dragTo(page.getByRole("textbox", { name: "Prompt" }));
  await expect(page.getByRole("textbox", { name: "Prompt" })).toHaveValue("it's new ");
  const writer = await desktop.open("Writer");
  await page.keyboard.press("Alt+Shift+L");
  await desktop.item("it's new").dragTo(writer);
  await expect(writer).toContainText("neap");
});

test("a long folder draws only what is near, and the keyboard reaches its end", async ({ page, desktop }) => {
  await desktop.sh("mkdir node_modules; cd node_modules; seq 5000 | xargs touch");
  const files = await desktop.open("Files");
  await desktop.item("node_modules").dblclick();
  await expect(files.getByRole("status")).toHaveText("5,000 items");
  await page.keyboard.press("End");
  await expect(desktop.item("5000")).toHaveAttribute("aria-selected", "true");
  await expect(desktop.item("5000")).toBeInViewport();
  expect(await namesIn(files).count()).toBeLessThan(50);
});

test.describe(() => {
  test.use({ settings: { CHOIR_SANDBOX_DISK: "16M" } });

  test("a full disk is explained in the window", async ({ desktop, slide, consoleErrors }) => {
    consoleErrors.allow(/status of 507/);
    const files = await desktop.open("Files");
    await slide("An upload that does not fit", async () => {
      await files
        .locator("input[multiple]")
        .setInputFiles({ name: "film.bin", mimeType: "video/mp4", buffer: Buffer.alloc(20_000_000) });
      await expect(files.getByRole("alert")).toContainText("film.bin: It does not fit");
    });
    await desktop.terminal();
  });
});
