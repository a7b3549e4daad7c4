import { expect, test } from "../support/fixtures";
import { median, row } from "./measuring";
import { CODE_SERVER_USABLE, codeServer, megabytes, ttyd } from "./peers";

const SETTLE = 30_000;

/** From the key to the frame that shows the prompt. */
async function interrupt(page, round, milliseconds) {
  await page.bringToFront();
  await page.locator(".xterm-screen").click();
  await page.keyboard.type(`PS1=round-$((1000 + ${round})); yes flood\n`);
  await page.waitForTimeout(milliseconds);
  await expect(page.locator(".xterm-rows")).toContainText("floodfloodflood");
  await page.evaluate(
    (prompt) => {
      window.shown = (async () => {
        while (!document.querySelector(".xterm-rows").textContent.includes(prompt))
          await new Promise(requestAnimationFrame);
        return Date.now();
      })();
    },
    `round-${1000 + round}`,
  );
  const began = Date.now();
  await page.keyboard.press("Control+c");
  return (await page.evaluate(() => window.shown)) - began;
}

test("browser-interrupt", async ({ browser, page, desktop }) => {
  const { width, height } = await (await desktop.terminal()).locator(".xterm").boundingBox();
  const viewport = { width: Math.round(width), height: Math.round(height) };
  const [peer, other] = [await ttyd(), await browser.newPage({ viewport })];
  let round = 0;
  try {
    await other.goto(peer.url);
    await expect(other.locator(".xterm-rows")).toContainText("bash");
    for (const [work, milliseconds, rounds] of [
      ["Ctrl-C during a flood, in a browser", 1000, 9],
      ["After a flood ten times as long", 10_000, 3],
    ]) {
      const [ours, theirs] = [[], []];
      while (ours.length < rounds) {
        ours.push(await interrupt(page, (round += 1), milliseconds));
        theirs.push(await interrupt(other, round, milliseconds));
      }
      row(work, "ms", median(ours), ["ttyd", median(theirs)], "at most 1");
    }
  } finally {
    await peer.stop();
  }
});

test("browser-memory", async ({ browser, page, server, desktop }) => {
  const [peer, other] = [await codeServer(server.folder), await browser.newPage()];
  let open = 0;
  try {
    await other.goto(peer.url);
    await other.locator(CODE_SERVER_USABLE).first().waitFor();
    await other.waitForTimeout(5000);
    for (const [work, terminals] of [
      ["Memory with one desktop and terminal open", 1],
      ["With ten terminals", 10],
    ]) {
      for (; open < terminals; open += 1) {
        await desktop.terminal();
        await other.keyboard.press("Control+Shift+Backquote");
        await other.waitForTimeout(2000);
      }
      const tabs = other.getByRole("listitem", { name: /^Terminal \d+ / });
      await expect(terminals > 1 ? tabs : other.locator(".xterm")).toHaveCount(terminals);
      await page.waitForTimeout(SETTLE);
      row(
        work,
        "MB",
        megabytes(server.child.pid),
        ["code-server", megabytes(peer.pid)],
        terminals > 1 ? "" : "at most 0.2",
      );
    }
  } finally {
    await peer.stop();
  }
});
