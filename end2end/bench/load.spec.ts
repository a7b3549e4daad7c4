import { join } from "node:path";

import { expect, test } from "../support/fixtures";
import { addProject } from "../support/project";
import { median, row } from "./measuring";
import { CODE_SERVER_USABLE, codeServer } from "./peers";

const ROUNDS = 7;
const DOCK = ".dock:not([inert])";
const WINDOWS = [DOCK, ".run-end", '.item[title="test.js"]', ".xterm-rows > div > span"];
/** 20 Mbit/s, with a round trip of 40 ms. */
const LINK = { offline: false, latency: 40, downloadThroughput: 2.5e6, uploadThroughput: 2.5e6 };

/** In a new tab, until each of the selectors matches. */
async function visit(context, url, selectors, link) {
  const [page, sizes] = [await context.newPage(), []];
  if (link) {
    const devtools = await context.newCDPSession(page);
    await devtools.send("Network.enable");
    await devtools.send("Network.emulateNetworkConditions", link);
  }
  const count = (request) =>
    sizes.push(request.sizes().catch(() => ({ responseBodySize: 0, responseHeadersSize: 0 })));
  context.on("requestfinished", count);
  await page.addInitScript((all) => {
    const isUsable = () => all.every((selector) => document.querySelector(selector));
    window.usable = new Promise((seen) =>
      new MutationObserver(() => isUsable() && seen(performance.now())).observe(document, {
        subtree: true,
        childList: true,
        attributes: true,
      }),
    );
  }, selectors);
  await page.goto(url, { waitUntil: "commit" });
  const late = (all) =>
    new Promise((_, fail) => {
      const missing = () => all.filter((selector) => !document.querySelector(selector));
      setTimeout(() => fail(new Error(`Never shown: ${missing()}`)), 30_000);
    });
  const milliseconds = await Promise.race([
    page.evaluate(() => window.usable),
    page.evaluate(late, selectors),
  ]);
  await page.waitForTimeout(2000);
  context.off("requestfinished", count);
  const bytes = (await Promise.all(sizes)).reduce(
    (sum, size) => sum + Math.max(0, size.responseBodySize) + size.responseHeadersSize,
    0,
  );
  await page.close();
  return { milliseconds, kilobytes: bytes / 1000 };
}

/** The first and second visits of a new profile. It is on disk, since one in memory keeps less. */
async function visits({ browser, context, server }, url, selectors, link) {
  const { launchOptions, viewport } = test.info().project.use;
  const folder = join(server.folder, `profile-${crypto.randomUUID()}`);
  const profile = await browser.browserType().launchPersistentContext(folder, { ...launchOptions, viewport });
  await profile.addCookies(url === server.origin ? await context.cookies() : []);
  // The browser's own start is not the page's.
  await profile.pages()[0].waitForTimeout(1500);
  const both = [await visit(profile, url, selectors, link), await visit(profile, url, selectors, link)];
  await profile.close();
  return both;
}

async function beside(fixtures, work, selectors, link) {
  const [peer, ours, theirs] = [await codeServer(fixtures.server.folder), [], []];
  try {
    for (let round = 0; round < (link ? 3 : ROUNDS); round++) {
      ours.push(await visits(fixtures, fixtures.server.origin, selectors, link));
      theirs.push(await visits(fixtures, peer.url, [CODE_SERVER_USABLE], link));
    }
  } finally {
    await peer.stop();
  }
  const of = (loads, name, number = 0) => median(loads.map((both) => both[number][name]));
  const cold = of(ours, "milliseconds");
  row(work, "ms", cold, ["code-server", of(theirs, "milliseconds")], "at most 0.2");
  row("On the wire", "KB", of(ours, "kilobytes"), ["code-server", of(theirs, "kilobytes")], "at most 700 KB");
  row("A second visit", "ms", of(ours, "milliseconds", 1), ["the first", cold], "at most 0.5");
}

test("browser-load-empty", async ({ browser, context, server, desktop }) => {
  await desktop.page.goto("about:blank");
  await beside({ browser, context, server }, "Cold load, with no window open", [DOCK]);
});

test("browser-load-windows", async ({ browser, context, server, page, desktop, model }) => {
  await addProject(desktop);
  await desktop.useModel(model);
  await model.script(
    { calls: [{ name: "read", arguments: { path: "test.js" } }] },
    { text: "It is **fine**." },
  );
  await desktop.prompt("Read test.js.");
  await desktop.finished();
  await desktop.open("Files");
  await desktop.terminal();
  const isUnsaved = () => Object.keys(localStorage).some((key) => key.startsWith("choir.layout."));
  await expect.poll(() => page.evaluate(isUnsaved)).toBe(false);
  await page.goto("about:blank");
  await beside({ browser, context, server }, "Cold load, with a thread, Files and Terminal open", WINDOWS);
  await beside({ browser, context, server }, "The same, at 20 Mbit/s and 40 ms", WINDOWS, LINK);
});
