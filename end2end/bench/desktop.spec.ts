import { expect, test } from "../support/fixtures";
import { addProject } from "../support/project";
import { costOfFrames, median, percentile, row } from "./measuring";
import { CODE_SERVER_USABLE, codeServer } from "./peers";

const ROUNDS = 7;

/** In a browser profile that has nothing cached. */
async function coldLoad(browser, url, cookies, usable) {
  const context = await browser.newContext();
  await context.addCookies(cookies);
  const [page, sizes] = [await context.newPage(), []];
  context.on("requestfinished", (request) =>
    sizes.push(request.sizes().catch(() => ({ responseBodySize: 0, responseHeadersSize: 0 }))),
  );
  await page.addInitScript((selector) => {
    window.usable = new Promise((seen) =>
      new MutationObserver(() => document.querySelector(selector) && seen(performance.now())).observe(
        document,
        { subtree: true, childList: true, attributes: true },
      ),
    );
  }, usable);
  await page.goto(url, { waitUntil: "commit" });
  const milliseconds = await page.evaluate(() => window.usable);
  await page.waitForTimeout(2000);
  const bytes = (await Promise.all(sizes)).reduce(
    (sum, size) => sum + Math.max(0, size.responseBodySize) + size.responseHeadersSize,
    0,
  );
  await context.close();
  return { milliseconds, kilobytes: bytes / 1000 };
}

test("browser-load", async ({ browser, context, server, desktop }) => {
  const [peer, ours, theirs] = [await codeServer(server.folder), [], []];
  await desktop.page.goto("about:blank");
  try {
    for (let round = 0; round < ROUNDS; round++) {
      ours.push(await coldLoad(browser, server.origin, await context.cookies(), ".dock:not([inert])"));
      theirs.push(await coldLoad(browser, peer.url, [], CODE_SERVER_USABLE));
    }
  } finally {
    await peer.stop();
  }
  const of = (loads, name) => median(loads.map((load) => load[name]));
  row(
    "Cold load, until usable",
    "ms",
    of(ours, "milliseconds"),
    ["code-server", of(theirs, "milliseconds")],
    "at most 0.25",
  );
  row(
    "Cold load, on the wire",
    "KB",
    of(ours, "kilobytes"),
    ["code-server", of(theirs, "kilobytes")],
    "at most 700 KB",
  );
});

test("browser-drag", async ({ page, desktop }) => {
  await addProject(desktop);
  await desktop.openFile("tides.js");
  for (const app of ["Runs", "History", "Sandboxes", "Settings", "Audit", "Auth", "Feeds"])
    await desktop.open(app);
  for (let pair = 0; pair < 6; pair++) {
    await desktop.terminal();
    await desktop.open("Files");
  }
  await expect(page.locator(".window")).toHaveCount(20);
  await page.locator(".window.front h2").hover();
  await page.mouse.down();
  const [scripted, whole] = await costOfFrames(page, 300, (frame) =>
    page.mouse.move(700 + 300 * Math.cos(frame / 20), 250 + 150 * Math.sin(frame / 20)),
  );
  row(
    "Script and layout in a frame of a drag among 20 windows",
    "ms",
    percentile(scripted, 0.95),
    [],
    "under 8 ms",
  );
  row("The same, with painting and all else on the main thread", "ms", percentile(whole, 0.95), [], "none");
});

test("browser-folder", async ({ page, desktop }) => {
  await desktop.sh(
    "for size in 500 50000; do mkdir $size; (cd $size; seq -f 'file-%g.txt' $size | xargs touch); done",
  );
  await desktop.api("POST", `/workspaces/${desktop.id}/checkpoints`, {});
  const [files, times] = [await desktop.open("Files"), { 500: [], 50000: [] }];
  for (let round = 0; round < 3 * ROUNDS; round++) {
    for (const size of Object.keys(times)) {
      const open = async (folder) => {
        const [began, frame] = [performance.now(), () => new Promise(requestAnimationFrame)];
        folder.dispatchEvent(new MouseEvent("dblclick", { bubbles: true }));
        while (!document.querySelector('.item[title="file-9.txt"]')) await frame();
        await frame();
        return performance.now() - began;
      };
      times[size].push(await desktop.item(size).evaluate(open));
      await desktop.button("Workspace", files).click();
      await page.waitForTimeout(100);
    }
  }
  row(
    "The first screen of a folder of 50,000",
    "ms",
    median(times[50000]),
    ["one of 500", median(times[500])],
    "at most 3",
  );
});
