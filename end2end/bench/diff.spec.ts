import { expect, test } from "../support/fixtures";
import { framesOfScroll, median, row } from "./measuring";

const ROUNDS = 15;
const IDLE_MS = 30_000;
/** Two repositories of 1,000 files of 50 lines. A rewritten file is 100 lines of diff. */
const BEGIN = `for size in 1 1000; do mkdir $size; (cd $size; git init -q
  node -e 'for (let n = 1000; n < 2000; n++) fs.writeFileSync(n + ".js", Array.from({ length: 50 },
    (_, line) => "export const value" + line + " = compute(" + n * line + ", \\"before\\");\\n").join(""))'
  git add .; git commit -qm Begin); done`;
const REWRITE = { 1: "sed -i s/before/rewritten/ 1/1000.js", 1000: "sed -i s/before/rewritten/ 1000/*.js" };

/** Clicks, or chooses `value`, and waits for the frame in which coloured lines reach the bottom of the view. */
async function firstScreen(control, value) {
  const [began, frame] = [performance.now(), () => new Promise(requestAnimationFrame)];
  const [window, old] = [control.closest(".window"), new Set(document.querySelectorAll(".diff"))];
  if (value) Object.assign(control, { value }).dispatchEvent(new Event("change", { bubbles: true }));
  else control.click();
  const isFull = () => {
    const diff = [...window.querySelectorAll(".diff")].find((one) => !old.has(one));
    const { bottom } = window.getBoundingClientRect();
    const lines = [...(diff?.querySelectorAll(".file-diff")[0]?.querySelectorAll(".tok-string") ?? [])];
    return lines.at(-1)?.getBoundingClientRect().bottom > bottom;
  };
  while (!isFull()) await frame();
  await frame();
  return performance.now() - began;
}

const report = (work, times) =>
  row(work, "ms", median(times[1000]), ["one file", median(times[1])], "at most 2");

async function scroll(page, window, work) {
  const { x, y } = await window.locator(".diff").boundingBox();
  for (const speed of [2400, 6000]) {
    const gaps = await framesOfScroll(page, { x: x + 200, y: Math.max(y, 0) + 300 }, speed, 20);
    const rate = (1000 * gaps.length) / gaps.reduce((sum, gap) => sum + gap);
    row(`${work}, at ${speed} pixels a second`, "frames a second", rate, [], "60");
  }
  const isInView = (all) =>
    all.some((one) => one.getBoundingClientRect().top > 0 && one.getBoundingClientRect().top < innerHeight);
  expect(await window.locator(".diff-page ~ .diff-page .tok-string").evaluateAll(isInView)).toBe(true);
}

test("browser-diff-thread", async ({ page, desktop }) => {
  await desktop.sh(BEGIN);
  const [runs, times] = [desktop.window("Runs"), { 1: [], 1000: [] }];
  for (const line of Object.values(REWRITE)) {
    await desktop.prompt(`$ ${line}`);
    await expect(runs.getByRole("heading", { name: line })).toBeVisible();
    await desktop.finished();
  }
  for (let round = 0; round < ROUNDS; round++) {
    for (const [size, line] of Object.entries(REWRITE)) {
      await runs.locator(".entry", { hasText: line }).click();
      await page.waitForTimeout(600);
      times[size].push(await runs.getByRole("tab", { name: "Changes" }).evaluate(firstScreen));
    }
  }
  report("The first screen of a thread's diff of 1,000 files and 100,000 lines", times);
  await scroll(page, runs, "A scroll through it");
});

test("browser-diff-git", async ({ page, desktop }) => {
  await desktop.sh([BEGIN, ...Object.values(REWRITE)].join("\n"));
  await desktop.api("POST", `/workspaces/${desktop.id}/checkpoints`, {});
  const [changes, times] = [await desktop.open("Changes"), { 1000: [], 1: [] }];
  for (let round = 0; round < 2 * ROUNDS + 1; round++) {
    const size = round % 2 ? "1" : "1000";
    await page.waitForTimeout(600);
    times[size].push(await changes.getByLabel("Repository", { exact: true }).evaluate(firstScreen, size));
  }
  report("The same first screen in Changes, with git's status", times);
  await scroll(page, changes, "A scroll through that");
});

test("browser-branch-idle", async ({ page, desktop }) => {
  await desktop.sh("git init -q; touch a");
  await desktop.button("Changes: main, 1 changed file").click();
  await expect(desktop.window("Changes").locator(".file-diff")).toBeVisible();
  await page.waitForTimeout(3000);
  let requests = 0;
  page.on("request", (request) => (requests += request.url().includes("/git")));
  await page.waitForTimeout(IDLE_MS);
  row("Times that git is asked in 30 idle seconds, with Changes open", "", requests, [], "0");
});
