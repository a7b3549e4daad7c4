// The main job in other engines. WebKitGTK has no passkeys, so each gets the session that Chromium signed in to.
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { By, Key } from "selenium-webdriver";

import { SLIDE_PREFIX } from "../slideshow/slide";
import { BEHIND_TLS, test as behindCaddy } from "../support/behind-caddy";
import { expect, test as direct } from "../support/fixtures";
import { colourAtMiddle, ffmpeg, picture, scans } from "../support/media";
import { FIX, SIGNED_IN_TO_API, addRepository, serveTwoPorts } from "../support/project";
import { ENGINES, launch } from "./engines";

// Without this, Chromium makes no passkey under an authority that it does not know.
direct.use({
  launchOptions: { executablePath: process.env.E2E_BROWSER, args: ["--ignore-certificate-errors"] },
});

const PATIENCE = { timeout: 45_000 };

function noteErrors() {
  window.errors = [];
  addEventListener("error", ({ message }) => window.errors.push(message));
  const noteMedia = ({ target: { error } }) => error && window.errors.push(`${error.code} ${error.message}`);
  addEventListener("error", noteMedia, { capture: true });
  addEventListener("unhandledrejection", ({ reason }) => window.errors.push(String(reason)));
}

async function mainJob(browser, { desktop, model, server }, info) {
  const retried = (step) => expect(step).toPass(PATIENCE);
  const find = (selector) => browser.findElement(By.css(selector));
  const shows = (selector, text) =>
    retried(async () => expect(await find(selector).getAttribute("textContent")).toContain(text));
  const press = (name, within = ".desktop") =>
    retried(async () => {
      const named = `.//button[normalize-space()="${name}" or @aria-label="${name}"]`;
      await (await find(within)).findElement(By.xpath(named)).click();
    });
  const type = (selector, ...keys) => retried(() => find(selector).sendKeys(...keys));
  const slide = async (caption) =>
    info.attach(SLIDE_PREFIX + caption, {
      body: Buffer.from(await browser.takeScreenshot(), "base64"),
      contentType: "image/png",
    });
  const inPage = (selector, read) => browser.executeScript(read, find(selector));
  const front = ".window.front";
  const openFile = async (name) => {
    await press("Command palette");
    await type("dialog[open] input", name);
    await shows("dialog[open] [role=option]", name);
    await type("dialog[open] input", Key.ENTER);
    await shows(`${front} h2`, name);
  };
  const load = async () => {
    await browser.get(server.origin);
    await retried(() => find(".desktop:not([inert]) .taskbar"));
    await browser.executeScript(noteErrors);
  };
  const runTests = async (round, status) => {
    await type(".xterm-helper-textarea", `node test.js; echo ${round}=$?`, Key.ENTER);
    await shows(".xterm-rows", `${round}=${status}`);
  };

  await addRepository(desktop);
  await desktop.useModel(model);
  await desktop.page.goto("about:blank");
  await browser.get(`${server.origin}/healthz`);
  for (const { name, value, secure } of await desktop.page.context().cookies())
    await browser.manage().addCookie({ name, value, secure, path: "/", httpOnly: true });
  await load();
  await press("Terminal", ".taskbar");
  await shows(".xterm-rows", "/workspace $");
  await runTests("first", 1);
  await slide("The tests fail in Terminal");

  await model.script(...FIX);
  await type(".dock textarea", "Fix the tests", Key.ENTER);
  await shows(front, "all three tests pass");
  await slide("The thread");
  await press("Changes", front);
  await shows(`${front} .scroll > .diff tr.added`, "Math.ceil");
  await slide("Its diff");
  await press("Undo", front);
  await press("Undo", "dialog[open]");
  await shows(`${front} [role=status]`, "Undone");
  await press("Close", front);
  expect(await browser.executeScript(() => window.errors)).toEqual([]);
  await load();
  await shows(".xterm-rows", "first=1");
  await runTests("undone", 1);

  await openFile("README.md");
  await retried(() => find(`${front} .cm-content`).click());
  await browser.actions().sendKeys("Ebb. ").keyDown(Key.CONTROL).sendKeys("s").keyUp(Key.CONTROL).perform();
  await expect.poll(async () => String(await desktop.read("README.md")), PATIENCE).toContain("Ebb. ");
  await slide("Writer");

  const media = {
    "chart.png": [picture(server, "a.png"), "img", (image) => image.naturalWidth, 960],
    "bell.wav": [ffmpeg(server, "a.wav", "sine=d=3"), "audio", (audio) => Math.round(audio.duration), 3],
    "waves.webm": [
      ffmpeg(server, "a.webm", "testsrc=d=2:s=320x240", "-c:v", "libvpx"),
      "video",
      (video) => video.videoWidth,
      320,
    ],
    "scan.pdf": [scans(server).photo, "canvas", colourAtMiddle, "100"],
  };
  for (const [name, [content, selector, read, expected]] of Object.entries(media)) {
    writeFileSync(join(server.folder, name), content);
    await press("Files", ".taskbar");
    await retried(() => inPage(`${front} input[type=file]`, (input) => (input.hidden = false)));
    await type(`${front} input[type=file]`, join(server.folder, name));
    await retried(async () => expect((await desktop.read(name)).equals(content)).toBe(true));
    await openFile(name);
    await retried(async () => expect(await inPage(`${front} ${selector}`, read)).toBe(expected));
    await slide(`${name}, uploaded`);
    expect(await inPage(`${front} ${selector}`, read)).toBe(expected);
  }

  await serveTwoPorts(desktop);
  const own = await browser.getWindowHandle();
  // WebKit first finds out whether a frame keeps its cookie, which is quicker than a person.
  await retried(() => find(".port-offers button"));
  await browser.sleep(2000);
  await press("Preview port 5173");
  let place;
  await retried(async () => {
    const tab = (await browser.getAllWindowHandles()).find((handle) => handle !== own);
    place = tab ? "a tab" : "its window";
    await browser.switchTo().window(tab ?? own);
    if (!tab) await browser.switchTo().frame(await find(`${front} iframe`));
    expect(await find("p").getText()).toBe(SIGNED_IN_TO_API);
  });
  await browser.switchTo().window(own);
  await slide(`A preview calls its API, in ${place}`);
  expect(await browser.executeScript(() => window.errors)).toEqual([]);
  console.log(
    `${info.title}, version ${(await browser.getCapabilities()).getBrowserVersion()}: the preview is in ${place}`,
  );
}

for (const [name, engine] of Object.entries(ENGINES)) {
  const job = async ({ desktop, model, server, proxy }, info) => {
    const { browser, quit } = await launch(engine, proxy?.server);
    try {
      await mainJob(browser, { desktop, model, server }, info);
    } catch (error) {
      writeFileSync(info.outputPath("failure.png"), await browser.takeScreenshot(), "base64");
      console.log("The page's errors:", await browser.executeScript(() => window.errors).catch(String));
      throw error;
    } finally {
      await quit();
    }
  };
  direct(`${name} on localhost`, job);
  behindCaddy.describe(() => {
    behindCaddy.use({ settings: { ...BEHIND_TLS, CHOIR_PREVIEW_DOMAIN: "previews.example.net" } });
    behindCaddy(`${name} behind TLS`, job);
  });
}
