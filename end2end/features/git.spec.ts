import { execFileSync } from "node:child_process";
import { join } from "node:path";

import { PHONE } from "../support/desktop";
import { LOST_CONNECTION, expect, test } from "../support/fixtures";
import { GIT_TOKEN } from "../support/processes";
import { FILES } from "../support/project";

const shell = (command) => ({ calls: [{ name: "execute", arguments: { command } }] });
const PORTS = Array.from({ length: 24 }, (_, at) => `export const port${at} = "P${at}";\n`).join("");
const TASK = `sed -i s/floor/ceil/ src/tides.js; sed -i 's/"P1"/"Brest"/; s/"P20"/"Oops"/' src/ports.js`;

test.use({ inDarkToo: false });
test.beforeEach(({ consoleErrors }) => consoleErrors.allow(LOST_CONNECTION));

/** Returns a function that runs git in the server's own repository. */
async function clone(desktop, outside, server) {
  await outside.serve(server);
  await desktop.api("PUT", "/settings/github", { token: GIT_TOKEN });
  const clone_url = await outside.repository("acme/tides", { ...FILES, "src/ports.js": PORTS });
  const [old, wanted] = [desktop.id, { name: "Tides", clone_url }];
  desktop.id = (await (await desktop.api("POST", "/workspaces", wanted)).json()).id;
  await desktop.api("DELETE", `/workspaces/${old}`);
  await desktop.reload();
  const cwd = join(server.folder, "outside/acme/tides.git");
  return (...words) => execFileSync("git", words, { cwd, encoding: "utf8" });
}

const pointer = (page) => ({
  press: (target) => target.click(),
  write: (text) => page.keyboard.insertText(text),
});

/** Reaches everything with Tab. */
const keyboard = (page) => ({
  async press(target) {
    await expect(target).toBeEnabled();
    const isThere = () => target.evaluate((element) => element === document.activeElement);
    for (let left = 200; left > 0 && !(await isThere()); left -= 1) await page.keyboard.press("Tab");
    await expect(target).toBeFocused();
    if ((await target.evaluate((element) => element.tagName)) !== "TEXTAREA")
      await page.keyboard.press("Enter");
  },
  write: (text) => page.keyboard.insertText(text),
});

async function fromTaskToFixed({ desktop, model, outside, server }, { press, write }, slide) {
  const [runs, changes] = [desktop.window("Runs"), desktop.window("Changes")];
  await desktop.useModel(model);
  const remote = await clone(desktop, outside, server);
  await desktop.api("POST", `/workspaces/${desktop.id}/git/switch`, { name: "rounding", create: true });
  await model.script(shell(TASK), { text: "It rounds up now." });
  await desktop.prompt("Fix the rounding");
  expect(await desktop.finished()).toBe("Succeeded");
  const review = () => press(runs.getByRole("tab", { name: "Changes" }));
  await slide("Two comments on lines", async () => {
    await review();
    await expect(runs.locator(".word").last()).toHaveText("ceil");
    for (const [file, line, text] of [
      ["ports", 2, "Spell it Brest-Port"],
      ["tides", 5, "Say why it rounds up"],
    ]) {
      const lines = runs.locator(".file-diff", { hasText: `src/${file}.js` });
      await press(desktop.button(`Comment on line ${line}`, lines));
      await expect(lines.getByLabel(`Your comment on line ${line}`)).toBeFocused();
      await write(text);
    }
    await expect(runs).toContainText("2 comments");
  });
  await slide("They go as one follow-up", async () => {
    await model.script(shell("sed -i s/Brest/Brest-Port/ src/ports.js"), { text: "Both are done." });
    await press(desktop.button("Send to the agent", runs));
    await expect(runs).toContainText("Both are done.");
    expect(JSON.stringify(await model.requests())).toContain("src/tides.js:5\\n> const periods = Math.ceil");
  });
  await slide("One hunk is undone", async () => {
    await review();
    await expect(runs.getByLabel(/Your comment/)).toHaveCount(0);
    await press(desktop.button("Undo hunk at line 21 of src/ports.js", runs));
    await expect(runs).toContainText("No longer in the file");
  });
  await slide("The model drafts the message", async () => {
    await press(desktop.button("Commit and push…", runs));
    await model.script({ text: "Round up to the next high water" });
    await press(desktop.button("Draft a message", changes));
    await expect(changes.getByLabel("Commit message")).toHaveValue("Round up to the next high water");
  });
  await slide("A push says that it cannot be undone", async () => {
    await press(desktop.button("Commit all", changes));
    await expect(changes).toContainText("Everything is committed");
    await press(desktop.button("Push", changes));
    await expect(desktop.dialog).toContainText(/Round up to the next.*cannot be undone/s);
  });
  await press(desktop.button("Push", desktop.dialog));
  await expect(changes).toContainText("Pushed to origin/rounding");
  expect(remote("show", "rounding:src/ports.js")).toBe(PORTS.replace('"P1"', '"Brest-Port"'));
  await press(desktop.button("Close", changes));

  const pull = runs.getByRole("region", { name: "Pull request" });
  await slide("The pull request has a failing check and a comment", async () => {
    await press(runs.getByRole("tab", { name: "Conversation" }));
    await press(desktop.button("Open a pull request", runs));
    await press(desktop.button("Open it", desktop.dialog));
    await expect(pull).toContainText("Pull request 100");
    await outside.ask("/github/check", {
      name: "tests",
      conclusion: "failure",
      log: "Brest-Port is not a port",
    });
    await outside.ask("/github/comment", {
      login: "reader",
      association: "MEMBER",
      body: "Is that its name?",
    });
    await press(desktop.button("Look again", pull));
    await expect(pull).toContainText(/tests\s*Failed[\s\S]*Is that its name/);
  });
  await slide("They are handed back, and the fix is pushed", async () => {
    await model.script(shell("sed -i s/-Port// src/ports.js"), { text: "It is Brest again." });
    await press(desktop.button("Hand to the agent", pull));
    await expect(runs).toContainText(/Brest-Port is not a port[\s\S]*It is Brest again/);
    await desktop.sh("echo '// Checked' >> src/ports.js");
    await press(desktop.button("Push the changes", pull));
    await expect(desktop.dialog).toContainText("+ // Checked");
  });
  await press(desktop.button("Push", desktop.dialog));
  await expect(pull).not.toContainText("Failed");
  expect(remote("show", "rounding:src/ports.js")).toBe(`${PORTS.replace('"P1"', '"Brest"')}// Checked\n`);
}

for (const [name, hands] of Object.entries({ pointer, keyboard })) {
  test(`from a task to a fixed pull request, by ${name}`, ({
    desktop,
    outside,
    server,
    model,
    page,
    slide,
  }) =>
    fromTaskToFixed(
      { desktop, model, outside, server },
      hands(page),
      name === "pointer" ? slide : (_, step) => step(),
    ));
}

test.describe(() => {
  test.use(PHONE);
  test("from a task to a fixed pull request, on a phone", ({
    desktop,
    outside,
    server,
    model,
    page,
    slide,
  }) => fromTaskToFixed({ desktop, model, outside, server }, pointer(page), slide));

  test("GitHub is connected, and Inbox answers for another workspace", async ({
    desktop,
    outside,
    server,
    model,
    page,
    slide,
  }) => {
    await outside.serve(server);
    await outside.repository("acme/tides", FILES);
    await desktop.useModel(model);
    await desktop.reload();
    const ask = {
      name: "ask",
      arguments: { question: "Which port comes first?", options: ["Brest", "Cork"] },
    };
    await model.script({ calls: [ask] }, { text: "Done:\n- [x] Cork\n- [ ] Brest" });
    await desktop.api("POST", `/workspaces/${desktop.id}/runs`, { prompt: "Order the ports" });
    await slide("Settings takes the token", async () => {
      await (await desktop.open("Settings")).getByRole("tab", { name: "GitHub" }).click();
      await page.getByLabel("Personal access token").fill(GIT_TOKEN);
    });
    await desktop.button("Connect").click();
    await expect(desktop.window("Settings")).toContainText("Connected as octo");
    await page.getByTitle("Workspaces").click();
    await desktop.button("New workspace").click();
    await slide("A repository is picked from the list", async () => {
      await desktop.dialog.getByLabel("Clone").check();
      await desktop.dialog.getByLabel("Or one of yours").selectOption({ label: "acme/tides" });
    });
    await desktop.answer("Create", "Tides");
    await expect(desktop.button("Changes: main")).toBeVisible();
    const inbox = await desktop.open("Inbox");
    await slide("Inbox has the other workspace's question", () =>
      expect(inbox).toContainText("Which port comes first?"),
    );
    await slide("Once answered, it waits for a review", async () => {
      await desktop.button("Cork", inbox).click();
      await expect(inbox.getByRole("region", { name: "To review" }).getByRole("checkbox")).toHaveCount(2);
    });
    await desktop.button("Mark as seen", inbox).click();
    await expect(inbox.getByRole("region", { name: "Nothing needed" })).toContainText("Order the ports");
  });
});

test("stage a hunk, meet a hook and a rejected push, and settle the merge", async ({
  desktop,
  outside,
  server,
  page,
  slide,
  consoleErrors,
}) => {
  consoleErrors.allow(/status of 409/);
  const [remote, changes] = [await clone(desktop, outside, server), desktop.window("Changes")];
  await desktop.sh(`sed -i 's/"P1"/"Cork"/' src/ports.js; git commit -qam Theirs; git push -q; git reset -q --hard HEAD~
    git update-ref refs/remotes/origin/main HEAD; ${TASK}; echo {} > package-lock.json
    echo 'echo Run the formatter first; rm $0; exit 1' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`);
  await slide("A hunk is staged, and context expands", async () => {
    await desktop.button("Changes: main, 3 changed files").click();
    await desktop.button("Stage hunk at line 2 of src/ports.js", changes).click();
    await expect(changes.getByRole("region", { name: "Staged", exact: true })).toContainText("Brest");
    await desktop.button("Show 17 more lines", changes).click();
    await expect(changes).toContainText("port9");
    await desktop.button("Seen: src/tides.js", changes).click();
    await expect(changes).not.toContainText("Math.ceil");
  });
  await slide("A hook's refusal is shown, and the message stays", async () => {
    await changes.getByLabel("Commit message").fill("Name the port");
    await desktop.button("Commit what is staged", changes).click();
    await expect(changes.getByRole("alert")).toContainText("Run the formatter first");
  });
  await desktop.button("Commit what is staged", changes).click();
  await desktop.button("Discard src/ports.js", changes).click();
  await desktop.answer("Discard");
  await expect(changes).not.toContainText("Oops");
  await slide("A rejected push leads to a pull, and its conflict", async () => {
    await desktop.button("Push 1", changes).click();
    await desktop.answer("Push");
    await expect(changes.getByRole("alert")).toContainText("Pull, then push again");
    await changes.getByRole("button", { name: /^Pull/ }).click();
    await expect(changes).toContainText("A merge is under way, with 1 conflict");
  });
  await slide("The merge view settles it", async () => {
    await desktop.button("Settle them", changes).click();
    await desktop.button("Take theirs", desktop.dialog).waitFor();
  });
  await desktop.button("Take theirs", desktop.dialog).click();
  await desktop.answer("Continue");
  await desktop.button("Continue", changes).click();
  await desktop.button("New branch", changes).click();
  await desktop.answer("Make it", "ports");
  await expect(page.getByRole("button", { name: /^Changes: ports/ })).toBeVisible();
  await desktop.button("Push", changes).click();
  await desktop.answer("Push");
  await expect(changes).toContainText("Pushed to origin/ports");
  expect(remote("show", "ports:src/ports.js")).toBe(PORTS.replace('"P1"', '"Cork"'));

  await desktop.button("Tides").click();
  await desktop.button("Rename this workspace").click();
  await desktop.answer("Rename", "Harbours");
  await expect(desktop.button("Harbours")).toBeVisible();
});
