import { test } from "../support/fixtures";
import { MODEL_KEY } from "../support/processes";
import { median, row } from "./measuring";

const ROUNDS = 15;

test.use({ settings: { CHOIR_MAX_COST_USD: "100", CHOIR_MAX_TOKENS: "50000000" } });

/** In each turn the person asks, and the agent writes a file and replies. */
async function makeThread(desktop, model, turns) {
  let run;
  for (let turn = 1; turn <= turns; turn++) {
    const write = { name: "write", arguments: { path: `${turns}-${turn % 20}.txt`, content: `${turn}\n` } };
    await model.script({ calls: [write] }, { text: `That was turn ${turn} of ${turns}.` });
    const request = { prompt: `Write ${turns} files.`, follows: run?.id };
    run = await (await desktop.api("POST", `/workspaces/${desktop.id}/runs`, request)).json();
    while (!run.ended_at) {
      await new Promise((wake) => setTimeout(wake, 20));
      run = await (await desktop.api("GET", `/runs/${run.id}`)).json();
    }
    if (run.status !== "succeeded") throw new Error(JSON.stringify(run));
  }
}

test("browser-thread", async ({ page, server, desktop, model }) => {
  const times = { 10: [], 1000: [] };
  // With a small window it is compacted now and then, as a real one would be.
  const choice = { api: "anthropic", url: model.url, model: "scripted", key: MODEL_KEY };
  await desktop.api("PUT", "/settings/model", { ...choice, context_tokens: 50_000 });
  await page.goto("about:blank");
  for (const turns of [1000, 10, 1]) await makeThread(desktop, model, turns);
  await page.goto(server.origin);
  await desktop.ready();
  const runs = await desktop.open("Runs");
  const open = async (entry, last) => {
    const [began, frame] = [performance.now(), () => new Promise(requestAnimationFrame)];
    entry.click();
    while (!document.querySelector(".conversation")?.textContent.includes(last)) await frame();
    await frame();
    return performance.now() - began;
  };
  for (let round = 0; round < ROUNDS; round++) {
    for (const turns of Object.keys(times)) {
      const entry = runs.locator(".sidebar").getByText(`Write ${turns} files.`);
      times[turns].push(await entry.evaluate(open, `turn ${turns} of ${turns}.`));
      await page.waitForTimeout(1000);
    }
  }
  row(
    "Opening a thread of 1,000 turns",
    "ms",
    median(times[1000]),
    ["one of 10", median(times[10])],
    "at most 2",
  );
});
