import { LOST_CONNECTION, expect, test } from "../support/fixtures";
import { append, save, sheet } from "../support/writer";

test.beforeEach(async ({ desktop, consoleErrors }) => {
  consoleErrors.allow(/status of 4(04|12)/);
  await desktop.sh("seq -f 'line %g' 9 > a.txt");
});

test("a draft stays though the file is idle in a second tab", async ({ desktop }) => {
  const writer = await desktop.openFile("a.txt");
  const idle = await desktop.inAnotherTab();
  await expect(await idle.openFile("a.txt")).toContainText("line 9");
  await append(writer, "line 1", " draft");
  await desktop.sh("echo 'line ten' >> a.txt");
  await expect(idle.window("Writer")).toContainText("line ten");
  await idle.reload();
  await expect(idle.window("Writer")).toContainText("line 1line 2");
  await desktop.reload();
  await expect(writer).toContainText("line 1 draft");
});

test("a conflict stands until it is settled", async ({ page, desktop, slide }) => {
  const writer = await desktop.openFile("a.txt");
  await append(writer, "line 3", " mine");
  await desktop.sh("sed -i 's/3/3 theirs/' a.txt");
  await desktop.button("Compare").click();
  await slide("Each side says whose it is", () => expect(desktop.button("Keep mine")).toBeVisible());
  await desktop.button("Back", writer).click();
  await slide("After going back, it cannot be saved over", async () => {
    await desktop.button("Save", writer).click();
    await expect(writer).toContainText("It was not saved. Choose what to keep");
  });
  expect(await desktop.sh("sed -n 3p a.txt")).toBe("line 3 theirs\n");
  await desktop.button("Keep both").click();
  await append(writer, "line 9", "");
  await save(writer);
  expect(await desktop.sh("sed -n 3,4p a.txt | sort")).toBe("line 3 mine\nline 3 theirs\n");
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("undo takes back only my own edit", async ({ page, desktop }) => {
  const writer = await desktop.openFile("a.txt");
  await append(writer, "line 2", " mine");
  await save(writer);
  await desktop.sh("sed -i '1i top' a.txt; sed -i 's/line 7/seven/' a.txt");
  await expect(writer).toContainText("seven");
  const undoAll = async () => {
    for (let times = 0; times < 5; times++) await page.keyboard.press("Control+z");
  };
  await undoAll();
  await save(writer);
  expect(await desktop.sh("sed -n '1,3p;8p' a.txt")).toBe("top\nline 1\nline 2\nseven\n");

  await append(writer, "line 4", " more");
  await save(writer);
  await desktop.sh("sed -i 's/line 4 more/some other words/' a.txt");
  await expect(writer).toContainText("some other words");
  await undoAll();
  await expect(writer).toContainText("line 3some other wordsline 5");
});

test("an open file is followed when it is renamed or its folder moves", async ({ desktop }) => {
  const writer = await desktop.openFile("a.txt");
  await append(writer, "line 1", " unsaved");
  for (const [line, path] of [
    ["mv a.txt b.txt", "b.txt"],
    ["mkdir old; mv b.txt old", "old/b.txt"],
    ["mv old new", "new/b.txt"],
  ]) {
    await desktop.sh(line);
    await expect(sheet(writer).locator(".path")).toHaveText(path);
  }
  await desktop.reload();
  await append(writer, "line 2", "");
  await save(writer);
  expect(await desktop.sh("grep -r unsaved; ls")).toBe("new/b.txt:line 1 unsaved\nnew\n");
});

test("Japanese, Chinese and Russian files are read and saved as they are", async ({ desktop, slide }) => {
  const writer = desktop.window("Writer");
  const texts = {
    SHIFT_JIS: "今日の満潮は午前六時十四分です。あしたは少し遅くなります。",
    GBK: "今天的满潮时间是早上六点十四分。明天会晚一些，请大家注意安全。",
    "KOI8-R": "Сегодня прилив начнётся в шесть часов утра, а завтра немного позже.",
  };
  for (const [encoding, text] of Object.entries(texts)) {
    await desktop.sh(`printf '${text}\\nend\\n' | iconv -f UTF-8 -t ${encoding} > ${encoding}.txt`);
    await expect(sheet(await desktop.openFile(`${encoding}.txt`))).toContainText(text);
    await append(writer, "end", "!");
    await save(writer);
    expect(await desktop.sh(`iconv -f ${encoding} -t UTF-8 ${encoding}.txt`)).toBe(`${text}\nend!\n`);
  }
  await desktop.sh("printf 'Ω' | iconv -f UTF-8 -t ISO-8859-7 > short.txt");
  await desktop.openFile("short.txt");
  await slide("Where the bytes leave it open, the encoding is chosen", async () => {
    await sheet(writer).getByLabel("Encoding").selectOption("ISO-8859-7");
    await expect(sheet(writer).locator(".cm-content")).toHaveText("Ω");
  });
});

test("a file that a shell converts to UTF-8 is read as that", async ({ desktop }) => {
  await desktop.write("old.txt", Buffer.from("café crème\n", "latin1"));
  const writer = await desktop.openFile("old.txt");
  await append(writer, "café", "!");
  await save(writer);
  await desktop.write("old.txt", "café brûlé\n");
  await expect(writer).toContainText("café brûlé");
});

test("a draft that the browser has no room for is not left unasked", async ({ page, desktop }) => {
  await desktop.sh("(echo first; seq 500000) > large.txt");
  const writer = await desktop.openFile("large.txt");
  await append(writer, "first", " typed");
  await expect(writer.getByRole("alert")).toContainText("no room");
  const asked = page.waitForEvent("dialog");
  await page.evaluate(() => setTimeout(() => location.reload()));
  await (await asked).dismiss();
  await save(writer);
  await desktop.reload();
  await expect(writer).toContainText("first typed");
});

const FIRST_SEED = Number(process.env.TYPING_SEED ?? 1);
for (let seed = FIRST_SEED; seed < FIRST_SEED + Number(process.env.TYPING_CASES ?? 3); seed++) {
  test(`no typed text is lost, whatever comes between (seed ${seed})`, async ({
    context,
    desktop,
    consoleErrors,
  }) => {
    consoleErrors.allow(LOST_CONNECTION);
    let state = seed * 7919;
    const below = (bound) => (state = (state * 48271) % 2147483647) % bound;
    await desktop.openFile("a.txt");
    const tabs = [desktop, await desktop.inAnotherTab()];
    await expect(await tabs[1].openFile("a.txt")).toContainText("line 9");
    const [words, steps] = [[], []];
    const word = (kind) => words[words.push(`${kind}${words.length}x`) - 1];
    let name = "a.txt";

    const focus = async (tab) => {
      await sheet(tab.window("Writer")).locator(".cm-content").focus();
      await tab.page.keyboard.press("Control+Home");
    };
    const type = async (tab) => {
      await focus(tab);
      for (let line = below(6); line > 0; line--) await tab.page.keyboard.press("ArrowDown");
      await tab.page.keyboard.press("End");
      await tab.page.keyboard.insertText(` ${word("typed")}`);
    };
    const keepBoth = (tab) => tab.button("Keep both").evaluateAll((all) => all[0]?.click());
    const actions = {
      type,
      typeAndSave: (tab) => type(tab).then(() => tab.page.keyboard.press("Control+s")),
      // Appending is the one way in which a shell cannot itself overwrite a save.
      write: () => desktop.sh(`echo ${word("outside")} >> ${name}`),
      rename: () => desktop.sh(`mv ${name} ${(name = `a${steps.length}.txt`)}`),
      cut: () => context.setOffline(true),
      reconnect: () => context.setOffline(false),
      keepBoth,
      reload: async (tab) => {
        await context.setOffline(false);
        await tab.reload();
        await expect(sheet(tab.window("Writer")).locator(".cm-content")).toBeVisible();
      },
    };
    const choices = ["type", "type", "typeAndSave", "reconnect", ...Object.keys(actions)];
    while (steps.length < 40) {
      const [action, tab] = [choices[below(choices.length)], below(2)];
      steps.push(`${action} ${tab}`);
      await test.step(steps.at(-1), () => actions[action](tabs[tab]));
      await desktop.page.waitForTimeout([0, 0, 30, 300][below(4)]);
    }

    await context.setOffline(false);
    // A file that Writer could not follow is in a tab of its own, and is saved under its old name.
    for (const tab of tabs) {
      const names = tab
        .window("Writer")
        .locator(".file-tab")
        .getByRole("button", { name: /^a\d*\.txt/ });
      await expect(names.first()).toBeVisible();
      for (let place = 0; place < (await names.count()); place++) {
        await names.nth(place).click();
        await expect(async () => {
          await keepBoth(tab);
          await focus(tab);
          await tab.page.keyboard.press("Control+s");
          await expect(sheet(tab.window("Writer")).getByRole("status")).toHaveText("Saved", {
            timeout: 1500,
          });
        }).toPass({ timeout: 30_000 });
      }
    }
    const saved = await desktop.sh("cat *");
    expect(
      words.filter((one) => !saved.includes(one)),
      steps.join(", "),
    ).toEqual([]);
  });
}
