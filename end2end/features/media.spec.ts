import { execFileSync } from "node:child_process";
import { join } from "node:path";

import { expect, test } from "../support/fixtures";
import { colourAtMiddle, ffmpeg, mediaState, onePage, picture, scans, turned } from "../support/media";

test("Images zooms, pans, rotates, steps and heeds EXIF", async ({ page, server, desktop, slide }) => {
  await desktop.write("a-deep.jpg", picture(server, "a.jpg"));
  await desktop.write("b-upright.jpg", turned(picture(server, "b.jpg")));
  await desktop.write("c-broken.png", "not a picture");
  const images = await desktop.openFile("a-deep.jpg");
  const box = () => images.getByRole("img").boundingBox();
  await slide("A picture fits its window", () =>
    expect(images.getByRole("status")).toHaveText(/^960 × 640 · 7\d%$/),
  );
  const fitted = await box();
  await desktop.button("Zoom in").click();
  const zoomed = await box();
  expect(zoomed.width / fitted.width).toBeCloseTo(1.4);
  await desktop.drag(images.getByRole("group"), 40, 0);
  expect((await box()).x - zoomed.x).toBeCloseTo(40);
  await desktop.button("Rotate").click();
  expect((await box()).height).toBeCloseTo(zoomed.width);
  await images.getByRole("group").press("ArrowRight");
  await expect(images.getByRole("status")).toContainText("640 × 960");
  await slide("A damaged one says so", async () => {
    await page.keyboard.press("ArrowRight");
    await expect(images.getByRole("link", { name: "Download" })).toBeVisible();
  });
});

test("Audio plays, seeks, shows tags and goes on to the next", async ({ page, server, desktop, slide }) => {
  const tags = ["title=Slack Water", "artist=Sine Wave", "album=Test Tones"].flatMap((tag) => [
    "-metadata",
    tag,
  ]);
  await desktop.write("01-slack.mp3", ffmpeg(server, "a.mp3", "sine=d=90", ...tags));
  await desktop.write("02-flood.ogg", ffmpeg(server, "a.ogg", "sine=d=90"));
  await desktop.write("03-old.wma", ffmpeg(server, "a.wma", "sine=d=2"));
  await page.evaluate(() => {
    const set = navigator.mediaSession.setActionHandler.bind(navigator.mediaSession);
    window.mediaKeys = {};
    navigator.mediaSession.setActionHandler = (key, handler) => set(key, (window.mediaKeys[key] = handler));
  });
  const window = await desktop.openFile("01-slack.mp3");
  const [audio, position] = [window.locator("audio"), window.getByLabel("Position")];
  await expect.poll(() => mediaState(audio, "currentTime")).toBeGreaterThan(0.2);
  await slide("Tags, the playlist, position and speed", async () => {
    await expect(window).toContainText("Sine Wave · Test Tones");
    await position.fill("30");
    await window.getByLabel("Speed").selectOption("1.5");
    await expect.poll(() => mediaState(audio, "currentTime")).toBeGreaterThan(30.2);
  });
  expect(await page.evaluate(() => navigator.mediaSession.metadata.title)).toBe("Slack Water");
  await position.fill("89.5");
  await expect(window.getByRole("heading", { level: 3 })).toHaveText("02-flood.ogg");
  await expect(desktop.button("Pause")).toBeVisible();
  expect(await mediaState(audio, "playbackRate")).toBe(1.5);
  await slide("A format that the browser lacks is offered as a download", async () => {
    await page.evaluate(() => globalThis.mediaKeys.nexttrack());
    await expect(window).toContainText("This browser cannot play this file");
    await expect(window.getByRole("link", { name: "Download" })).toBeVisible();
  });
});

test("Video plays, seeks, and shows subtitles, full screen and picture in picture", async ({
  page,
  server,
  desktop,
  slide,
}) => {
  await desktop.write(
    "clip.webm",
    ffmpeg(
      server,
      "a.webm",
      "testsrc2=s=640x360:r=5:d=60",
      "-c:v",
      "libvpx",
      "-deadline",
      "realtime",
      "-b:v",
      "600k",
      "-g",
      "10",
    ),
  );
  await desktop.write(
    "clip.en.srt",
    Buffer.from("1\r\n00:00:30,000 --> 00:00:59,000\r\nThe café opens at low tide.\r\n", "latin1"),
  );
  await desktop.write("old.avi", ffmpeg(server, "a.avi", "testsrc=d=1"));
  const window = await desktop.openFile("clip.webm");
  const video = window.locator("video");
  await expect.poll(() => mediaState(video, "currentTime")).toBeGreaterThan(0.2);
  await slide("Subtitles come from the file beside it", async () => {
    const { width, height } = await video.boundingBox();
    await video.click({ position: { x: width * 0.55, y: height - 22 } });
    await expect
      .poll(() => video.evaluate((film) => film.textTracks[0].activeCues[0]?.text), { timeout: 10_000 })
      .toBe("The café opens at low tide.");
  });
  await window.getByLabel("Speed").selectOption("0.5");
  await expect(video).toHaveJSProperty("playbackRate", 0.5);
  await desktop.button("Picture in picture").click();
  await expect.poll(() => page.evaluate(() => document.pictureInPictureElement?.tagName)).toBe("VIDEO");
  await desktop.button("Full screen").click();
  await expect.poll(() => page.evaluate(() => document.fullscreenElement?.tagName)).toBe("VIDEO");
  await page.evaluate(() => document.exitFullscreen());
  await desktop.button("Next").click();
  await expect(window).toContainText("This browser cannot play this file");
});

test("a video whose size is known late plays on, and one with no picture says so", async ({
  page,
  server,
  desktop,
}) => {
  await desktop.write("clip.webm", ffmpeg(server, "a.webm", "testsrc=d=30:s=64x48:r=5", "-c:v", "libvpx"));
  await desktop.write("dark.webm", await desktop.read("clip.webm"));
  await page.evaluate(() =>
    Object.defineProperty(HTMLVideoElement.prototype, "videoWidth", {
      get() {
        const isKnown = this.wasAsked && this.src.includes("clip");
        this.wasAsked = true;
        return isKnown ? 64 : 0;
      },
    }),
  );
  const window = await desktop.openFile("clip.webm");
  await expect.poll(() => mediaState(window.locator("video"), "currentTime")).toBeGreaterThan(3);
  await desktop.button("Next").click();
  await expect(window).toContainText("This browser cannot play this file");
});

test("a WebM file with only sound opens in Audio", async ({ page, server, desktop }) => {
  await desktop.write("memo.webm", ffmpeg(server, "memo.webm", "sine=d=20"));
  await desktop.open("Files");
  await desktop.item("memo.webm").dblclick();
  await expect(desktop.window("Audio").getByRole("heading", { name: "memo.webm" }).last()).toBeVisible();
  await expect(desktop.window("Video")).toHaveCount(0);
  await expect.poll(() => mediaState(page.locator("audio"), "duration")).toBeCloseTo(20, 0);
});

async function printed(context, last, path) {
  const source = await context.newPage();
  await source.setContent(
    `<h1>Tide tables</h1><p>High water comes every 12 hours and 25 minutes.</p><h1 style='break-before:page'>${last}</h1>`,
  );
  const pdf = await source.pdf({ path, margin: { top: "2cm", left: "2cm" } });
  await source.close();
  return pdf;
}

test("PDF finds text, and keeps its page when the file is rebuilt", async ({ context, desktop, slide }) => {
  await desktop.write("tables.pdf", await printed(context, "Neap tides"));
  await desktop.write("torn.pdf", "%PDF-1.7 and no more");
  const window = await desktop.openFile("tables.pdf");
  await slide("A document", async () => {
    await expect(window.getByRole("status")).toHaveText("of 2");
    await expect(window.locator(".textLayer").first()).toContainText("High water comes");
  });
  await window.getByLabel("Find").fill("tide");
  await expect(window).toContainText("1 of 2");
  await slide("The next match is on the second page", async () => {
    await window.getByLabel("Find").press("Enter");
    await expect(window.locator('[data-page-number="2"] .highlight.selected')).toBeInViewport();
    await expect(window.getByLabel("Page", { exact: true })).toHaveValue("2");
  });
  await desktop.write("tables.pdf", "%PDF-1.7 half written");
  await desktop.write("tables.pdf", await printed(context, "Spring ebbs"));
  await expect(window.getByText("Spring ebbs")).toBeInViewport();
  await expect(window).not.toContainText("2 of 2");
  await window.getByLabel("Page", { exact: true }).fill("1");
  await window.getByLabel("Page", { exact: true }).press("Enter");
  await expect(window.getByText("High water comes")).toBeInViewport();
  await expect(await desktop.openFile("torn.pdf")).toContainText("cannot be shown");
});

test("PDF shows scans and Japanese, and asks for a password", async ({ context, server, desktop, slide }) => {
  const { fax, photo } = scans(server);
  for (const [name, file, colour] of [
    ["fax.pdf", fax, "000"],
    ["photo.pdf", photo, "100"],
  ]) {
    await desktop.write(name, file);
    const window = await desktop.openFile(name);
    await expect.poll(() => window.locator("canvas").first().evaluate(colourAtMiddle)).toBe(colour);
  }
  await desktop.write("tides.pdf", onePage("BT /Font 30 Tf 20 40 Td <92aa8eac> Tj ET"));
  await expect((await desktop.openFile("tides.pdf")).locator(".textLayer")).toHaveText("潮汐");

  const plain = join(server.folder, "plain.pdf");
  await printed(context, "Neap tides", plain);
  await desktop.write(
    "locked.pdf",
    execFileSync("qpdf", ["--encrypt", "ébb", "owner", "256", "--", plain, "-"]),
  );
  const window = await desktop.openFile("locked.pdf");
  await window.getByLabel("Password").fill("flow");
  await window.getByLabel("Password").press("Enter");
  await slide("A wrong password is asked for again", () => expect(window).toContainText("does not open it"));
  await window.getByLabel("Password").fill("ébb");
  await window.getByLabel("Password").press("Enter");
  await expect(window.getByText("High water comes")).toBeInViewport();
});
