import { PHONE } from "../support/desktop";
import { expect, test } from "../support/fixtures";
import { FILES } from "../support/project";

const shell = (command) => ({ calls: [{ name: "execute", arguments: { command } }] });
const edit = (path, old_text, new_text) => ({
  calls: [{ name: "edit", arguments: { path, old_text, new_text } }],
});
const picture = (colour) =>
  `<svg xmlns="http://www.w3.org/2000/svg" width="90" height="60"><rect width="90" height="60" fill="${colour}"/></svg>`;

test.use({ inDarkToo: false });
test.beforeEach(async ({ desktop, model }) => {
  await desktop.useModel(model);
  for (const [path, text] of Object.entries(FILES)) await desktop.write(path, text);
  await desktop.write("flag.svg", picture("teal"));
  await desktop.sh("git init -q; git add .; git commit -qm Begin");
});

test("a long diff is fetched and drawn as it is read", async ({ desktop, slide }) => {
  await desktop.prompt('$ mkdir many; for n in {100..399}; do seq -f "$n line %g" 40 > many/$n.txt; done');
  await desktop.finished();
  const diff = await desktop.diff();
  await expect(diff).toContainText("100 line 1");
  await desktop.button("Comment on line 1", diff).first().click();
  await diff.getByLabel("Your comment on line 1").fill("Kept");
  await slide("A file far down is chosen from the list", async () => {
    await diff.getByLabel("Go to a file").selectOption({ label: "many/350.txt" });
    await expect(diff.getByText("350 line 2", { exact: true })).toBeInViewport();
    await expect(diff.getByLabel("Go to a file")).toBeInViewport();
  });
  await desktop.button("Seen: many/350.txt", diff).click();
  expect(await diff.locator(".file-diff").count()).toBeLessThan(100);
  await diff.getByLabel("Go to a file").evaluate((list) => list.focus({ preventScroll: true }));
  await diff.getByLabel("Go to a file").selectOption({ label: "many/100.txt" });
  await expect(diff.getByLabel("Your comment on line 1")).toBeInViewport();
  await expect(diff).not.toContainText("many/350.txt");
  await diff.getByLabel("Go to a file").selectOption({ label: "many/350.txt" });
  await expect(diff.getByText("351 line 2", { exact: true })).toBeInViewport();
});

test("a thread shows what is new, one message's part, and a move", async ({ desktop, model, slide }) => {
  await model.script(edit("src/tides.js", "floor", "ceil"), { text: "Rounded." });
  const runs = await desktop.prompt("Round up");
  await desktop.finished();
  await expect(runs.locator(".step .word").last()).toHaveText("ceil");
  await expect(await desktop.diff()).toContainText("ceil");
  await model.script(shell("mv README.md GUIDE.md"), { text: "Moved." });
  await expect(await desktop.followUp("Rename the README")).toContainText("Moved.");
  await desktop.finished();
  const diff = await desktop.diff();
  await expect(diff.locator(".file-diff .path")).toHaveText(["GUIDE.md", "src/tides.js"]);
  await slide("Only what is new", async () => {
    await diff.getByLabel("Which changes").selectOption({ label: "New since you last looked" });
    await expect(diff.locator(".file-diff")).toHaveText([/GUIDE.md.*Moved from README.md/s]);
  });
  await desktop.button("Undo GUIDE.md", diff).click();
  await desktop.answer("Undo");
  await expect.poll(() => desktop.sh("echo *.md")).toBe("README.md\n");
  await diff.getByLabel("Which changes").selectOption({ label: "1. Round up" });
  await expect(diff.locator(".file-diff .path")).toHaveText(["src/tides.js"]);
});

for (const [device, options] of Object.entries({ laptop: {}, phone: PHONE })) {
  test.describe(() => {
    test.use(options);
    test(`Writer marks changed lines and leads to the turn that wrote one, on a ${device}`, async ({
      desktop,
      model,
      page,
      slide,
    }) => {
      const [long, reason] = [shell("seq 200"), "The next one is later, so this rounds up."];
      await model.script(
        long,
        long,
        { text: reason, ...edit("src/tides.js", "floor", "ceil") },
        long,
        long,
        long,
        { text: "Done." },
      );
      await desktop.prompt("Fix the rounding");
      await desktop.finished();
      const writer = await desktop.openFile("tides.js");
      const author = writer.getByRole("group", { name: "Who wrote this line" });
      await expect(writer.locator(".changed-lines .changed")).toHaveCount(1);
      await desktop.button("Who wrote each line", writer).click();
      await expect(author).toContainText("You · Saved src/tides.js");
      await writer.locator(".cm-content").press("Control+Home");
      await page.keyboard.type("// Mine\n");
      await page.keyboard.press("ArrowUp");
      await expect(author).toContainText("not in History yet");
      await expect(writer.locator(".changed-lines .added")).toHaveCount(1);
      await slide("Who wrote each line", async () => {
        await writer.locator(".authors").getByText("Fix the rounding").click();
        await expect(author).toContainText("Agent · Turn 3 in “Fix the rounding”");
      });
      await slide("Its place in the thread", async () => {
        await desktop.button("Show in the thread", author).click();
        await expect(desktop.window("Runs").getByText(reason)).toBeInViewport();
      });
      await (await desktop.raise("Writer")).locator(".cm-content").press("Control+Home");
      await page.keyboard.press("Control+s");
      await expect(author).toContainText("You");
      await desktop.sh("git commit -qam Later");
      await expect(writer.locator(".changed-lines :is(.added, .changed)")).toHaveCount(0);
      await page.keyboard.press("ArrowDown");
      await desktop.button("Show in History", author).click();
      await expect(desktop.window("History").locator(".file-diff")).toContainText("Math.floor");
    });

    test(`Changes amends, stashes, merges and shows both pictures, on a ${device}`, async ({
      desktop,
      slide,
    }) => {
      await desktop.sh(
        "git switch -qc ports; echo Brest > ports.txt; git add .; git commit -qm 'List the ports'; git switch -q main",
      );
      await desktop.write("flag.svg", picture("coral"));
      const changes = await desktop.open("Changes");
      const more = async (label) => {
        await desktop.button("More for this repository", changes).click();
        await desktop.choose(label);
      };
      await slide("A picture, before and after", () =>
        expect
          .poll(() => changes.locator("figure img").evaluateAll((all) => all.map((one) => one.naturalWidth)))
          .toEqual([90, 90]),
      );
      await more("Stash the changes");
      await expect(changes).toContainText("Everything is committed");
      await slide("A branch is merged", () => more("Merge a branch into this one…"));
      await desktop.answer("Merge");
      await slide("The commits", async () => {
        await changes.getByRole("tab", { name: "Commits" }).click();
        await changes.getByRole("button", { name: /^List the ports/ }).click();
        await expect(changes.locator(".diff")).toContainText("Brest");
      });
      await desktop.button("Take back, to amend", changes).click();
      await expect(changes.getByLabel("Commit message")).toHaveValue("List the ports");
      await slide("A stash, with what is in it", async () => {
        await changes.getByRole("button", { name: /^On main: flag.svg/ }).click();
        await expect(changes.getByRole("region", { name: "Stashed" })).toContainText("coral");
      });
      await desktop.button("Bring it back", changes).click();
      await desktop.button("Stage all", changes).click();
      await expect(changes.getByRole("region", { name: "Not staged" })).toHaveCount(0);
      await desktop.button("Commit what is staged", changes).click();
      await expect(changes).toContainText("Everything is committed");
      expect(await desktop.sh("git show --name-only --format=%s")).toBe(
        "List the ports\n\nflag.svg\nports.txt\n",
      );
      await slide("The remote is set", () => more("Set the remote…"));
      await desktop.dialog.getByLabel("Address").fill("git@code.example:acme/tides.git");
      await desktop.answer("Set it");
      await expect(changes.getByRole("status")).toBeEmpty();
      await expect
        .poll(() => desktop.sh("git config remote.origin.url || true"))
        .toBe("https://code.example/acme/tides.git\n");
    });
  });
}

test("a picture that is overwritten is shown anew", async ({ desktop }) => {
  const widths = () => changes.locator("figure img").evaluateAll((all) => all.map((one) => one.naturalWidth));
  const shoot = async (width) =>
    desktop.write("shot.png", await desktop.page.screenshot({ clip: { x: 0, y: 0, width, height: 20 } }));
  const changes = await desktop.open("Changes");
  for (const width of [30, 40]) {
    await shoot(width);
    await expect.poll(widths).toEqual([width]);
  }
});

test("lines that came by git have their commits' authors", async ({ desktop, slide }) => {
  await desktop.sh(`printf 'one\\ntwo\\nthree\\n' > log.txt; git add .; git -c user.name=First commit -qm Three
    sed -i s/two/deux/ log.txt; git -c user.name=Second commit -qam Translate`);
  await desktop.api("POST", `/workspaces/${desktop.id}/checkpoints`, {});
  await desktop.write("log.txt", "one\ndeux\nthree\nmine\n");
  const writer = await desktop.openFile("log.txt");
  await slide("Commits beside a save", async () => {
    await desktop.button("Who wrote each line", writer).click();
    await expect(writer.locator(".authors")).toContainText("FirstSecondFirstYou");
    await writer.locator(".authors").getByText("Second").click();
    await expect(writer.getByRole("group", { name: "Who wrote this line" })).toContainText(
      "Second · Translate",
    );
  });
});

test.describe(() => {
  test.use(PHONE);
  test("in a rebase, mine is the person's own commit, and a revert shows at once", async ({
    desktop,
    slide,
    consoleErrors,
  }) => {
    consoleErrors.allow(/status of 409/);
    await desktop.sh(`git switch -qc other; echo theirs > v; git add .; git commit -qm Theirs
      git switch -q main; echo mine > v; git add .; git commit -qm Mine; git branch before`);
    await desktop.api("POST", `/workspaces/${desktop.id}/git/rebase`, { name: "other" });
    const changes = await desktop.open("Changes");
    await slide("The sides of a rebase", async () => {
      await desktop.button("Settle them", changes).click();
      await expect(desktop.button("Take mine", desktop.dialog)).toBeInViewport({ ratio: 1 });
    });
    await desktop.button("Take mine", desktop.dialog).click();
    await desktop.answer("Continue");
    await desktop.button("Continue", changes).click();
    await expect(changes).toContainText("Everything is committed");
    expect(await desktop.sh("git show HEAD:v")).toBe("mine\n");
    await changes.getByRole("tab", { name: "Commits" }).click();
    await changes.getByRole("button", { name: /^Mine/ }).click();
    await desktop.button("Revert…", changes).click();
    await desktop.answer("Revert");
    await expect(changes).toContainText('Revert "Mine"');
    await desktop.button("More for this repository", changes).click();
    await desktop.choose("Delete a branch…");
    await desktop.dialog.getByLabel("Branch").selectOption("before");
    await slide("A branch with commits of its own asks again", async () => {
      await desktop.answer("Delete");
      await expect(desktop.dialog).toContainText(/No other branch has.*Mine/s);
    });
    await desktop.answer("Delete");
    await expect.poll(() => desktop.sh("git branch --list before")).toBe("");
  });
});

test("a hunk that begins inside a docstring or a comment is coloured as the file is", async ({ desktop }) => {
  await desktop.write("a.py", 'def f():\n    """\n    One.\n    Two.\n    Three.\n    """\n    return 1\n');
  await desktop.write("a.js", "/**\n * One.\n * Two.\n * if so.\n */\nreturn 1;\n");
  await desktop.prompt("$ sed -i s/1/2/ a.py a.js");
  await desktop.finished();
  await expect((await desktop.diff()).locator(".tok-keyword")).toHaveText(Array(4).fill("return"));
});
