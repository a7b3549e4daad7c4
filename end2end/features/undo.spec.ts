import { expect, test } from "../support/fixtures";
import { addProject, addRepository } from "../support/project";

const GIT_STATE = "git for-each-ref; git stash list; git status --porcelain --branch; git fsck --no-dangling";
const inGit = (within, name = "In git") =>
  within.getByRole("list", { name, exact: true }).getByRole("listitem");

test("accidents in git are told in its words, and undone", async ({ desktop, slide }) => {
  await addRepository(desktop);
  const before = await desktop.sh(GIT_STATE);
  const runs = await desktop.prompt("$ git reset --hard HEAD~2; git branch -D side; git stash clear");
  await desktop.finished();
  const told = ["main moved back 2 commits", "deleted branch side", "dropped 1 stash"];
  await slide("The receipt says what happened in git", async () => {
    await runs.getByRole("tab", { name: "Receipt" }).click();
    await expect(inGit(runs)).toHaveText(told);
  });
  const history = await desktop.open("History");
  await slide("So does History", async () => {
    await expect(history.locator(".entry").first()).toContainText(told.join(", "));
    await expect(inGit(history)).toHaveText(told);
    await expect(history.locator(".file-diff .path")).toHaveText(["README.md"]);
  });
  await slide("The undo says what comes back", async () => {
    await desktop.button("Undo", history).click();
    await expect(inGit(desktop.dialog)).toHaveText([
      "main moved forward 2 commits",
      "created branch side",
      "added 1 stash",
    ]);
  });
  await desktop.answer("Undo");
  await expect(runs.getByRole("status")).toHaveText("Undone");
  expect(await desktop.sh(GIT_STATE)).toBe(before);

  // The undo of the undo.
  await expect(history.getByRole("heading", { name: /^Undid/ })).toBeVisible();
  await desktop.button("Undo", history).click();
  await desktop.answer("Undo");
  await expect(runs.getByRole("status")).toHaveText("Succeeded");

  const after = await desktop.sh(GIT_STATE);
  await desktop.prompt("$ rm -rf .git");
  await expect(runs).toContainText("rm -rf .git");
  await desktop.finished();
  await desktop.button("Undo", await desktop.raise("Runs")).click();
  await expect(inGit(desktop.dialog)).toHaveText(["created the repository"]);
  await desktop.answer("Undo");
  await expect(runs.getByRole("status")).toHaveText("Undone");
  expect(await desktop.sh(GIT_STATE)).toBe(after);
});

test("a restore leaves branches alone until it is asked, and no entry is empty", async ({
  desktop,
  slide,
}) => {
  await addRepository(desktop);
  await desktop.api("POST", `/workspaces/${desktop.id}/checkpoints`, { label: "Calm" });
  const before = await desktop.sh(GIT_STATE);
  const history = await desktop.open("History");
  const entries = history.locator(".entry");
  await desktop.terminal();
  await desktop.type("echo Wind. >> README.md; git commit -qam Wind");
  await expect(entries.first()).toContainText("main moved forward 1 commit");
  const count = await entries.count();
  await desktop.type("touch README.md; git status; mkdir node_modules; echo $((6 * 7))");
  await expect(desktop.window("Terminal")).toContainText("42");
  await desktop.button("Close", desktop.window("Terminal")).click();
  await desktop.write("later.txt", "x");
  await expect(entries.first()).toContainText("Saved later.txt");
  await expect(entries).toHaveCount(count + 1);

  await history.getByLabel("Show", { exact: true }).selectOption("You");
  await expect(entries.nth(1)).toContainText("Changed in Terminal");
  await history.getByLabel("Show", { exact: true }).selectOption("Everyone");
  await entries.filter({ hasText: "Calm" }).click();
  await slide("A restore offers to put git back too", async () => {
    await desktop.button("Restore", history).click();
    await expect(inGit(desktop.dialog, "If git is put back")).toHaveText(["main moved back 1 commit"]);
  });
  await desktop.answer("Restore");
  await expect(entries.first()).toContainText("Restored to: Calm");
  expect(await desktop.sh("git log -1 --format=%s")).toBe("Wind\n");

  await entries.filter({ hasText: /^\s*Calm/ }).click();
  await desktop.button("Restore", history).click();
  await desktop.answer("Put git back");
  await expect(entries.first()).toContainText("main moved back 1 commit");
  expect(await desktop.sh(`rmdir node_modules; ${GIT_STATE}`)).toBe(before);
});

test("a database that a server holds open is undone once that is stopped", async ({ desktop, slide }) => {
  const sql = (line) =>
    `python3 -c "import sqlite3; db = sqlite3.connect('app.db', isolation_level=None); ${line}"`;
  await desktop.write(
    "serve.py",
    `import sqlite3, time
db = sqlite3.connect("app.db", isolation_level=None)
db.executescript("pragma journal_mode=wal; create table ports (name); insert into ports values ('Brest')")
open("/tmp/ready", "w")
time.sleep(600)`,
  );
  await desktop.sh("setsid python3 serve.py >/dev/null 2>&1 & until [ -e /tmp/ready ]; do sleep 0.05; done");
  const runs = await desktop.prompt(
    `$ ${sql("db.execute('delete from ports')")}; head -c 60M /dev/zero > chart.raw`,
  );
  await desktop.finished();
  await slide("The process is named", async () => {
    await desktop.button("Undo", runs).click();
    await expect(desktop.dialog).toContainText("app.db is open for writing in python3 serve.py");
    await expect(desktop.dialog.getByRole("listitem")).toHaveText([/app\.db/, /chart\.raw/]);
  });
  await desktop.answer("Stop it and undo");
  await expect(runs.getByRole("status")).toHaveText("Undone");
  expect(await desktop.sh(`${sql("print(*db.execute('select * from ports'))")}; ls`)).toBe(
    "('Brest',)\napp.db\nserve.py\n",
  );
});

test("a work item that is undone from History is no longer done", async ({ desktop }) => {
  const route = `/workspaces/${desktop.id}`;
  const item = await (
    await desktop.api("POST", `${route}/work-items`, { description: "Log the wind" })
  ).json();
  await desktop.api("POST", `${route}/runs`, { command: "echo 4 > wind", work_item_id: item.id });
  const work = await desktop.open("Work");
  await expect(work).toContainText("Done");
  await desktop.button("Undo", await desktop.open("History")).click();
  await desktop.answer("Undo");
  await expect(work).not.toContainText("Done");
});

test("in the middle of a turn, the map, the files and a fork show one moment", async ({
  page,
  desktop,
  model,
  slide,
}) => {
  await addProject(desktop);
  await desktop.useModel(model);
  const write = (path) => ({ name: "write", arguments: { path, content: `${path} is new\n` } });
  await model.script({ calls: [write("first.txt"), write("second.txt")] }, { text: "Both are there." });
  const runs = await desktop.prompt("Write two files.");
  await desktop.finished();
  await desktop.button("Replay", runs).click();
  const replay = desktop.window("Replay");
  await desktop.button("Maximise", replay).click();
  await desktop.button("End of turn 1", replay).click();
  const log = replay.getByRole("log");
  await expect(log).toContainText("second.txt");
  while ((await log.textContent()).includes("second.txt")) await desktop.button("Step back", replay).click();
  const node = (path) => replay.getByRole("treeitem").and(page.getByTitle(path, { exact: true }));
  await slide("The files are those that the turn left", async () => {
    await expect(log).toContainText("first.txt");
    await expect(replay.getByText("Files as this turn left them")).toBeVisible();
    await expect(node("second.txt")).toContainText("Made");
  });
  await node("first.txt").dblclick();
  await expect(desktop.dialog).toContainText("first.txt is new");
  await page.keyboard.press("Escape");
  await desktop.button("Fork from this moment", replay).click();
  await desktop.answer("Fork", "Midway");
  await expect(desktop.button("Midway")).toBeVisible();
  const { items } = await (await desktop.api("GET", "/workspaces")).json();
  desktop.id = items.find(({ name }) => name === "Midway").id;
  expect(await desktop.sh("ls *.txt")).toBe("first.txt\nsecond.txt\n");
});

test("a renamed folder, a new worktree and a hard link all go back as they were", async ({ desktop }) => {
  await addRepository(desktop);
  await desktop.sh("mkdir src/node_modules; touch src/node_modules/a; ln README.md NOTES.md; git status");
  const state = `find . -name .git -prune -o -printf '%p %n\\n' | sort; cat NOTES.md; git worktree list; ${GIT_STATE}`;
  const before = await desktop.sh(state);
  await desktop.prompt("$ mv src lib; git worktree add -q tree; git init -q new; echo Wind. >> README.md");
  await desktop.finished();
  await desktop.undo();
  expect(await desktop.sh(state)).toBe(before);
});

test.describe("with more files than history takes", () => {
  test.use({ settings: { CHOIR_HISTORY_MAX_FILES: "100" } });

  test("they can be deleted, after a word that History cannot help", async ({
    page,
    desktop,
    consoleErrors,
  }) => {
    consoleErrors.allow(/status of 409/);
    await desktop.sh("mkdir many; cd many; seq 200 | xargs touch");
    const files = await desktop.open("Files");
    await desktop.item("many").click();
    await page.keyboard.press("Shift+Delete");
    await expect(desktop.dialog).toContainText("History cannot record this workspace just now");
    await desktop.answer("Delete");
    await expect(files).toContainText("This folder is empty");
    await desktop.write("notes.txt", "calm\n");
    await expect((await desktop.open("History")).locator(".entry").first()).toContainText("Saved notes.txt");
  });
});
