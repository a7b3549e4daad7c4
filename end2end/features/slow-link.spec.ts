// Terminal, with 200 ms added to each round trip.
import { expect, test } from "../support/fixtures";

const EACH_WAY_MS = 100;

const guesses = (terminal) =>
  terminal.locator(".local-echo span").evaluateAll((all) => all.map((one) => one.dataset.text).join(""));

/** Notes the guesses that stand in the first frame after each key. */
function watchFrames() {
  window.firstFrames = [];
  const look = () =>
    [...document.querySelectorAll(".local-echo span")].map((one) => one.dataset.text).join("");
  addEventListener("keydown", () => requestAnimationFrame(() => window.firstFrames.push(look())), true);
}

test("typing shows within a frame, corrects itself, and never shows a password", async ({
  page,
  desktop,
  slide,
}) => {
  let held = Promise.resolve();
  await page.routeWebSocket(/terminals/, (browser) => {
    const server = browser.connectToServer();
    for (const [from, to] of [
      [browser, server],
      [server, browser],
    ])
      from.onMessage((message) => setTimeout(() => held.then(() => to.send(message)), EACH_WAY_MS));
  });
  await desktop.reload();
  const terminal = await desktop.terminal();
  await page.evaluate(watchFrames);
  const shownWhile = async (keys) => {
    await page.evaluate(() => (window.firstFrames = []));
    for (const key of keys) {
      const count = await page.evaluate(() => window.firstFrames.length);
      await page.keyboard.press(key);
      await page.waitForFunction((before) => window.firstFrames.length > before, count);
    }
    return page.evaluate(() => window.firstFrames);
  };
  /** So that no echo can come first on a busy machine. */
  const withNoEcho = async (keys, look) => {
    let release;
    held = new Promise((done) => (release = done));
    const shown = await shownWhile(keys);
    await look?.();
    release();
    return shown;
  };
  const enter = async (line, sign) => {
    await page.keyboard.insertText(line);
    await page.keyboard.press("Enter");
    await expect(terminal.locator(".xterm-rows")).toContainText(sign);
    await page.waitForTimeout(4 * EACH_WAY_MS);
  };

  await enter("echo $((6 * 7))", /42\s*\S*\/workspace \$/);
  const picture = () => slide("Keys that are not echoed yet are underlined", async () => {});
  expect(await withNoEcho([..."ecx", "Backspace", "h"], picture)).toEqual([
    "e",
    "ec",
    "ecx",
    "ecx ",
    "ecx h",
  ]);
  await expect.poll(() => guesses(terminal)).toBe("");
  await expect(terminal).toContainText("$ ech");
  await enter("o; read -sp Pass: word; echo got $word", /Pass:\s*$/);
  expect((await shownWhile("hunter2*")).join("")).toBe("");
  await enter("", "got hunter2*");
  // With the shell's own line editor.
  await enter("read -esp Again: word; echo got $word", /Again:\s*$/);
  expect((await shownWhile("hunter3")).join("")).toBe("");
  await enter("", "got hunter3");

  await enter(`python3 -c 'import getpass; input("Name:"); print(len(getpass.getpass()))'`, /Name:\s*$/);
  expect(await shownWhile("a")).toEqual([""]);
  await expect(terminal).toContainText("Name:a");
  expect(await withNoEcho("d")).toEqual(["d"]);
  // Typed ahead, before its prompt has come.
  expect((await withNoEcho(["Enter", ..."se"])).join("")).toBe("");
  await expect(terminal).toContainText("Password:");
  expect((await shownWhile("cret")).join("")).toBe("");
  await enter("", /\d\s*\S*\/workspace \$\s*$/);

  const other = await desktop.inAnotherTab();
  await other.type(String.raw`printf '\e[?2004hSecret:'; read -s word; echo got $word`);
  await expect(terminal.locator(".xterm-rows")).toContainText(/Secret:\s*$/);
  await other.page.close();
  expect((await shownWhile("hunter4")).join("")).toBe("");
  await enter("", "got hunter4");

  await enter("stty -icanon -echo; head -c1; head -c1 >/dev/null; sleep 600", /sleep 600\s*$/);
  await shownWhile("q");
  await expect(terminal).toContainText(/600\s*q/);
  expect(await shownWhile("z")).toEqual(["z"]);
  await expect.poll(() => guesses(terminal)).toBe("");
});
