import { expect, test } from "../support/fixtures";
import { costOfFrames, percentile, row } from "./measuring";

const TREE = `node -e 'for (let n = 0; n < 50000; n++) {
  const folder = Math.floor(n / 2500) + "/" + (Math.floor(n / 50) % 50);
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(folder + "/" + (n % 50) + ".js", "// Number " + n + "\\nexport default " + n + ";\\n");
}'`;

test.use({ settings: { CHOIR_MAX_COST_USD: "100", CHOIR_MAX_TOKENS: "50000000" } });

test.beforeEach(async ({ desktop }) => {
  await desktop.sh(TREE);
  await desktop.api("POST", `/workspaces/${desktop.id}/checkpoints`, {});
});

test("browser-map", async ({ page, desktop }) => {
  const map = await desktop.open("Map");
  await expect(map.getByRole("treeitem").first()).toBeVisible();
  await desktop.button("Expand all", map).click();
  await desktop.button("Back to the start", map).click();
  await expect(map.getByTitle("0/0/0.js")).toContainText("Number 0");
  await map.getByRole("tree").hover();
  const [scripted, whole] = await costOfFrames(page, 300, () => page.mouse.wheel(0, 40));
  await expect(map.getByTitle(/^0\/[1-9]\d*\//).first()).toBeVisible();
  row("A frame of a pan over a map of 50,000 files", "ms", percentile(whole, 0.95), [], "at most 16 ms");
  row("Its script and layout alone", "ms", percentile(scripted, 0.95), [], "none");
});

test("browser-replay", async ({ desktop, model }) => {
  const turn = (_, number) => {
    const path = (n) => `${number % 20}/${number}/${n % 50}.js`;
    const reads = Array.from({ length: 50 }, (__, n) => ({ name: "read", arguments: { path: path(n) } }));
    const edit = { name: "edit", arguments: { path: path(0), old_text: "Number", new_text: "No." } };
    return { text: `Looking at folder ${number}.`, calls: [...reads, edit] };
  };
  await desktop.useModel(model);
  await model.script(...Array.from({ length: 50 }, turn), { text: "Done." });
  const prompted = performance.now();
  const runs = await desktop.prompt("Read it all.");
  // Not by role, for which Playwright would keep the page busy.
  await desktop.page.waitForSelector(".run-end", { timeout: 300_000 });
  row("A run of 2,550 tool calls, drawn live", "s", (performance.now() - prompted) / 1000, [], "none");
  await expect(runs.getByRole("status")).toHaveText("Succeeded");
  await desktop.button("Replay", runs).click();
  await desktop.button("Close", await desktop.raise("Runs")).click();
  const slider = desktop.window("Replay").getByRole("slider");
  await expect.poll(async () => Number(await slider.getAttribute("max"))).toBeGreaterThan(10_000);
  const times = [];
  const seek = async (input, moment) => {
    const [began, before] = [performance.now(), document.querySelector(".replay").textContent];
    input.value = moment;
    input.dispatchEvent(new Event("input", { bubbles: true }));
    await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
    const took = performance.now() - began;
    if (document.querySelector(".replay").textContent === before) throw new Error("nothing was redrawn");
    return took;
  };
  for (let round = 1; round <= 60; round++) {
    times.push(await slider.evaluate(seek, (round * 3701) % 10_000));
    await desktop.page.waitForTimeout(300);
  }
  row("A seek in a replay of 10,000 events", "ms", percentile(times, 0.95), [], "under 100 ms");
});
