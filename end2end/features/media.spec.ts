import { expect, test } from "../support/fixtures";
import { ffmpeg, mediaState, picture, turned } from "../support/media";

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

test("PDF draws pages whose text can be selected", async ({ context, desktop, slide }) => {
  const source = await context.newPage();
  await source.setContent(
    "<h1>Tide tables</h1><p>High water comes every 12 hours and 25 minutes.</p><h1 style='break-before:page'>Neap tides</h1>",
  );
  await desktop.write("tables.pdf", await source.pdf({ margin: { top: "2cm", left: "2cm" } }));
  await source.close();
  await desktop.write("torn.pdf", "%PDF-1.7 and no more");
  const window = await desktop.openFile("tables.pdf");
  await slide("A document", async () => {
    await expect(window.getByRole("status")).toHaveText("2 pages");
    await expect(window.locator(".textLayer").first()).toContainText("High water comes");
  });
  await window.getByText("Neap tides").scrollIntoViewIfNeeded();
  await expect(await desktop.openFile("torn.pdf")).toContainText("cannot be shown");
});
