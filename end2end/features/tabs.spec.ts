// Plain HTTP gives a browser six connections, so its tabs share one event stream.
import { expect, test } from "../support/fixtures";

const TABS = 10;

/** Counts the streams that are open, and notes the cursor of each event that reaches the desktop's code. */
function watch() {
  Object.assign(window, { streams: new Set(), heard: [] });
  window.EventSource = class extends EventSource {
    constructor(url) {
      super(url);
      window.streams.add(this);
    }
    close() {
      window.streams.delete(this);
      super.close();
    }
  };
  const read = String.prototype.charCodeAt;
  // oxlint-disable-next-line no-extend-native -- A string's way into wasm starts here.
  String.prototype.charCodeAt = function (at) {
    const cursor = at === 0 && /^\{"cursor":(\d+)/.exec(this)?.[1];
    if (cursor) window.heard.push(Number(cursor));
    return read.call(this, at);
  };
}

test("ten tabs work at once, and each gets each event once as the stream passes on", async ({
  context,
  desktop,
}) => {
  test.slow();
  await context.addInitScript(watch);
  await desktop.reload();
  let tabs = [desktop];
  while (tabs.length < TABS) tabs.push(await desktop.inAnotherTab());
  const { cursor: start } = await (await desktop.api("GET", "/session")).json();
  const streams = () => Promise.all(tabs.map(({ page }) => page.evaluate(() => window.streams.size)));
  const leader = async () => {
    await expect.poll(async () => (await streams()).reduce((sum, one) => sum + one)).toBe(1);
    return tabs[(await streams()).indexOf(1)];
  };
  const writeAndCompare = async (round, awake = tabs) => {
    for (let at = 0; at < 5; at++) await awake[0].write(`${round}-${at}.txt`, "tide");
    const log = await (await awake[0].api("GET", `/events?cursor=${start}`)).text();
    const all = [...log.matchAll(/^id: ?(\d+)/gm)].map(([, id]) => Number(id));
    expect(all.length).toBeGreaterThanOrEqual(5);
    for (const { page } of awake) {
      const own = async () =>
        (await page.evaluate(() => window.heard)).filter((one) => one > start && one <= all.at(-1));
      await expect.poll(own).toEqual(all);
    }
  };
  await writeAndCompare("all");

  const closed = await leader();
  tabs = tabs.filter((tab) => tab !== closed);
  await closed.page.close();
  await writeAndCompare("closed");

  // As a phone stops a tab, with no warning and with its lock still held.
  const sleeper = await leader();
  const devtools = await context.newCDPSession(sleeper.page);
  await devtools.send("Debugger.enable");
  await Promise.all([
    new Promise((paused) => devtools.once("Debugger.paused", paused)),
    devtools.send("Debugger.pause"),
  ]);
  await writeAndCompare(
    "asleep",
    tabs.filter((tab) => tab !== sleeper),
  );
  await devtools.send("Debugger.resume");
  await writeAndCompare("awake");
  await leader();

  for (const tab of tabs) await tab.open("Files");
  for (const tab of tabs) await expect(tab.item("all-0.txt")).toBeVisible();
});
