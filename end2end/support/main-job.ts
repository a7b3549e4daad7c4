// Sign in, give the agent a task, review it, undo it, and find it all after a restart.
import { execFileSync } from "node:child_process";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { USER } from "./desktop";
import { LOST_CONNECTION, expect } from "./fixtures";
import { MODEL_KEY } from "./processes";

const [RIGHT, WRONG] = ["this.pending < this.max", "this.pending <= this.max"];

/** pend, by Andrew Kelley, from the npm registry, with one fault put in. */
function faultyProject(parent) {
  const archive = execFileSync("npm", ["pack", "--silent", "pend@1.2.0"], {
    cwd: parent,
    encoding: "utf8",
  }).trim();
  execFileSync("tar", ["xf", archive], { cwd: parent });
  const folder = join(parent, "pend");
  renameSync(join(parent, "package"), folder);
  const source = readFileSync(join(folder, "index.js"), "utf8");
  expect(source).toContain(RIGHT);
  writeFileSync(join(folder, "index.js"), source.replace(RIGHT, WRONG));
  return folder;
}

export async function mainJob(desktop, model, slide, consoleErrors) {
  const { page, server } = desktop;
  const [terminal, runs] = [desktop.window("Terminal"), desktop.window("Runs")];
  let round = 0;
  const runTests = async (status, text) => {
    round += 1;
    await desktop.type(`clear; npm test; echo "round ${round}: exit $?"`);
    await expect(terminal).toContainText(`round ${round}: exit ${status}`);
    if (text) await expect(terminal).toContainText(text);
  };

  await slide("Open the link that the server printed", async () => {
    await page.goto(server.link);
    await expect(desktop.button("Create a passkey")).toBeEnabled();
  });
  await slide("Make a passkey", async () => {
    await desktop.button("Create a passkey").click();
    await desktop.ready();
  });
  await slide("Sign out", async () => {
    // A slow way to the sign-in page must not have the desktop ask on, and be refused.
    await page.route("**/", (route) => setTimeout(() => route.continue(), 2500), { times: 1 });
    await desktop.button(`Account: ${USER}`).click();
    await desktop.button("Sign out").click();
    await expect(desktop.button("Sign in with a passkey")).toBeEnabled();
  });
  await slide("Sign in, with no name to type, and open a real project", async () => {
    server.linkFolder(faultyProject(server.folder), USER);
    await desktop.button("Sign in with a passkey").click();
    await desktop.ready();
    await expect(page.getByRole("heading", { name: "pend" })).toBeVisible();
    await expect(desktop.button("Sandboxed · bubblewrap")).toBeVisible();
  });
  await slide("Its own tests fail in Terminal", async () => {
    await desktop.terminal();
    await runTests(1);
  });
  await slide("With no model yet, a prompt leads to Settings", async () => {
    await desktop.prompt("The tests fail. Find out why and fix it.");
    const settings = desktop.window("Settings");
    await settings.getByLabel("Provider").selectOption("Another server");
    await settings.getByLabel("API key").fill(MODEL_KEY);
    await settings.getByLabel("Model", { exact: true }).fill("scripted");
    await settings.getByLabel("URL").fill(`${model.url}/v1`);
    await desktop.button("Save", settings).click();
    await expect(settings).toContainText("The agent uses scripted");
  });
  await slide("Send the prompt, and watch the run", async () => {
    await model.script(
      { text: "First, the failure.", calls: [{ name: "execute", arguments: { command: "npm test" } }] },
      {
        calls: [
          { name: "search", arguments: { pattern: "\\.max" } },
          { name: "read", arguments: { path: "index.js" } },
        ],
      },
      {
        text: "The limit is off by one.",
        hold: true,
        calls: [{ name: "edit", arguments: { path: "index.js", old_text: WRONG, new_text: RIGHT } }],
      },
      { calls: [{ name: "execute", arguments: { command: "npm", args: ["test"], mode: "exec" } }] },
      { text: "`go` let one task too many start. I fixed the comparison, and the tests pass." },
    );
    await desktop.button("Close", desktop.window("Settings")).click();
    await desktop.button("Send").click();
    await expect(runs).toContainText("The limit is off by one.");
    await expect(runs).toContainText("Exit 1");
    await expect(desktop.button("Cancel", runs)).toBeVisible();
  });
  await slide("The run ends", async () => {
    await model.release();
    await expect(runs.getByRole("status")).toHaveText("Succeeded");
    await expect(runs).toContainText("5 tests passed.");
  });
  await slide("The tests pass in Terminal", () => runTests(0, "5 tests passed."));
  await slide("Read the diff", async () => {
    const diff = await desktop.diff();
    await expect(diff.locator("tr.removed")).toContainText(WRONG);
    await expect(diff.locator("tr.added")).toContainText(RIGHT);
  });
  await slide("Read the receipt", async () => {
    await runs.getByRole("tab", { name: "Receipt" }).click();
    await expect(runs.getByRole("listitem")).toHaveText([
      /index.js\s*Changed/,
      /npm test\s*Exit 1/,
      /npm test\s*Exit 0/,
    ]);
  });
  await slide("Undo shows what it will change", async () => {
    await desktop.button("Undo", runs).click();
    await expect(desktop.dialog.getByRole("listitem")).toHaveText([/index.js/]);
  });
  await slide("After the undo, the tests fail again", async () => {
    await desktop.answer("Undo");
    await expect(runs.getByRole("status")).toHaveText("Undone");
    await runTests(1);
  });
  await slide("The server stops", async () => {
    consoleErrors.allow(LOST_CONNECTION);
    await server.stop();
    await expect(page.getByText("Offline · reconnecting")).toBeVisible();
  });
  await slide("After a restart, the session, the windows, the run and the files are all there", async () => {
    await server.start();
    await expect(page.getByText("Offline · reconnecting")).toBeHidden();
    await desktop.reload();
    await expect(runs).toContainText("I fixed the comparison");
    await expect(runs.getByRole("status")).toHaveText("Undone");
    await expect(terminal).toContainText("/workspace $");
    await runTests(1);
  });
  await slide("So is History", async () => {
    const history = await desktop.open("History");
    await expect(history.locator(".entry")).toContainText([
      "Undid: The tests fail",
      "Turn 3: The tests fail",
      "Found in the linked folder",
    ]);
    await expect(history.locator("tr.added")).toContainText(WRONG);
  });
}
