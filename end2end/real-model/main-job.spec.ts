// The main job on a real model, with nothing scripted. A fault of Choir's fails a round's test.
// What the model gets wrong is only counted.
import { writeFileSync } from "node:fs";

import { test as base, expect } from "../support/fixtures";
import { changedPaths, expectExactDiff, expectToContinue, PRINT_TREE } from "./evidence";
import { LlamaServer } from "./llama-server";
import { wholeNumber } from "./variables";

const API_LABELS = { anthropic: "Messages", openai: "Chat completions", responses: "Responses" };
const DIALECTS = process.env.CHOIR_MODEL_API ? [process.env.CHOIR_MODEL_API] : Object.keys(API_LABELS);
if (!(DIALECTS[0] in API_LABELS)) throw new Error("CHOIR_MODEL_API must be anthropic, openai or responses.");

const FILES = {
  "package.json": '{ "type": "module" }\n',
  "math.js": "export function add(a, b) {\n  return a - b;\n}\n",
  "config.js": "export const PORT = 3000;\nexport const RETRIES = 3;\n",
};
const TASK = {
  prompt:
    "The function add in math.js subtracts, and it should add. Read the file, then edit it to fix that.",
  check: 'import { add } from "./math.js"; assert.deepEqual([add(2, 3), add(-1, 7)], [5, 6]);',
};
const FOLLOW_UP = {
  prompt: "Now read config.js, then edit it to change PORT to 8080.",
  check: 'import { PORT, RETRIES } from "./config.js"; assert.deepEqual([PORT, RETRIES], [8080, 3]);',
};

/** How a run fails when Choir has rightly stopped a model that is lost. */
const MODEL_WAS_LOST =
  /^The model('s)? (repeated|gave an empty|reply was cut|calls were malformed)|budget of \d+ turns/;
const SLOW = { timeout: 900_000 };

const test = base.extend({
  llamaServer: [
    // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
    async ({}, use) => {
      const server = await LlamaServer.start();
      await use(server);
      await server.stop();
    },
    { scope: "worker", timeout: SLOW.timeout },
  ],

  llama: async ({ llamaServer }, use, info) => {
    llamaServer.exchanges = [];
    await use(llamaServer);
    writeFileSync(info.outputPath("requests.json"), JSON.stringify(llamaServer.exchanges, null, 2));
    expect(llamaServer.refusals(), "requests that llama.cpp refused").toEqual([]);
  },
});
test.use({ settings: { CHOIR_MAX_TURNS: "8" } });

/** Counts a step as missed if it gives false, or throws. */
async function step(description, work) {
  const note = { type: "missed", description };
  test.info().annotations.push(note);
  if ((await test.step(description, work)) !== false) note.type = "passed";
}

const get = async (desktop, path) => (await desktop.api("GET", path)).json();
const treeOf = async (desktop) => JSON.parse(await desktop.sh(PRINT_TREE));

async function addModel(desktop, llama, dialect) {
  const settings = await desktop.open("Settings");
  await settings.getByLabel("Provider").selectOption("Another server");
  await settings.getByLabel(API_LABELS[dialect], { exact: true }).check();
  await settings.getByLabel("URL").fill(llama.urlFor(dialect));
  await settings.getByLabel("This server needs no key").check();
  await desktop.button("List models", settings).click();
  await settings.getByRole("radiogroup").getByLabel(llama.model).check();
  // A small model can write on for ever.
  await settings.getByText("Limits and prices").click();
  await settings.getByLabel("Longest reply").fill("512");
  await desktop.button("Save", settings).click();
  await expect(settings.getByRole("list", { name: "Models" })).toContainText("16,384 tokens · free");
}

async function testModel(desktop) {
  const settings = desktop.window("Settings");
  await desktop.button("Test", settings).click();
  await expect(settings.locator(".test-steps")).toBeVisible(SLOW);
  const failures = await settings.locator(".test-step.danger").allTextContents();
  for (const failure of failures) expect(failure).toMatch(/did not call the tool|gave an empty reply/);
  await desktop.button("Close", settings).click();
  return failures.length === 0;
}

/** Waits for the thread's `count`th run to end, and says whether it succeeded. */
async function runEnds(desktop, count) {
  await expect(desktop.window("Runs").locator(".run-end")).toHaveCount(count, SLOW);
  const status = await desktop.finished();
  const { error } = (await threadOf(desktop)).runs.at(-1);
  if (status !== "Succeeded") expect(error).toMatch(MODEL_WAS_LOST);
  return status === "Succeeded";
}

async function threadOf(desktop) {
  const { items } = await get(desktop, `/workspaces/${desktop.id}/threads`);
  expect(items).toHaveLength(1);
  return get(desktop, `/threads/${items[0].id}`);
}

async function isDone(desktop, { check }) {
  const args = ["--input-type=module", "--eval", `import assert from "node:assert/strict"; ${check}`];
  const command = { command: "node", args, mode: "exec", timeout_ms: 20_000 };
  return (
    (await (await desktop.api("POST", `/workspaces/${desktop.id}/exec`, command)).json()).exit_code === 0
  );
}

/** With no change there is nothing to judge, so the step is not counted. */
async function diffStep(description, desktop) {
  const tree = await treeOf(desktop);
  if (changedPaths(FILES, tree).length === 0) return false;
  await step(description, async () => expectExactDiff(await desktop.diff(), FILES, tree));
  await desktop.window("Runs").getByRole("tab", { name: "Conversation" }).click();
  return true;
}

for (let round = 1; round <= wholeNumber("REAL_MODEL_ROUNDS", 6); round++) {
  const dialect = DIALECTS[(round - 1) % DIALECTS.length];

  test(`round ${round}, ${dialect}`, async ({ llama, desktop }) => {
    test.info().annotations.push({ type: "dialect", description: dialect });
    const calls = () => llama.exchanges.filter(({ method }) => method === "POST");
    for (const [path, content] of Object.entries(FILES)) await desktop.write(path, content);
    // Nobody is there to answer.
    const rules = `/workspaces/${desktop.id}/rules`;
    await desktop.api("PUT", rules, { ...(await get(desktop, rules)), profile: "unattended" });

    await step("Choir: add the model in Settings", () => addModel(desktop, llama, dialect));
    await step("Model: pass Test", () => testModel(desktop));

    await desktop.prompt(TASK.prompt);
    await step("Model: finish the task's run", () => runEnds(desktop, 1));
    await step("Model: make the right edit", () => isDone(desktop, TASK));
    await diffStep("Choir: show the exact diff", desktop);

    const earlier = calls().length;
    await desktop.followUp(FOLLOW_UP.prompt);
    await step("Model: finish the follow-up's run", () => runEnds(desktop, 2));
    await step("Choir: send the whole conversation with the follow-up", () =>
      expectToContinue(calls()[earlier - 1], calls()[earlier]),
    );
    await step("Model: make the follow-up's edit", () => isDone(desktop, FOLLOW_UP));
    await step("Choir: charge nothing", async () => {
      await expect(desktop.window("Runs").locator(".cost")).toHaveText("Free");
      expect(await threadOf(desktop)).toMatchObject({ cost_usd: 0, unpriced: false });
    });

    if (await diffStep("Choir: show one exact diff for the thread", desktop)) {
      await step("Choir: undo the thread exactly", async () => {
        await desktop.undo();
        expect(await treeOf(desktop)).toEqual(FILES);
      });
    }
  });
}
