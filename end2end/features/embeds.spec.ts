import { expect, test } from "../support/fixtures";
import { ffmpeg, mediaState } from "../support/media";

const HTML = { "content-type": "text/html" };

test.use({ settings: { CHOIR_PRIVATE_HOSTS: "127.0.0.2" } });

test("Web frames a page or a video, and offers a way out of a refusal", async ({
  page,
  context,
  server,
  desktop,
  outside,
  slide,
  consoleErrors,
}) => {
  const web = await desktop.open("Web");
  const visit = async (address) => {
    await web.getByLabel("Address").fill(address);
    await web.getByLabel("Address").press("Enter");
  };
  const frame = web.locator("iframe");
  await slide("A page in a sandboxed frame", async () => {
    await visit(
      await outside.publish(
        "/notes",
        "<body style='font:16px sans-serif;margin:40px'><h1>Harbour notes</h1><input aria-label=Note>",
        HTML,
      ),
    );
    await frame.contentFrame().getByLabel("Note").fill("kept");
  });
  const files = await desktop.open("Files");
  const before = await files.boundingBox();
  await desktop.drag(files.getByRole("heading", { name: "Files" }), -200, 200);
  expect((await files.boundingBox()).x).toBe(before.x - 200);
  await desktop.raise("Web");
  await expect(frame.contentFrame().getByLabel("Note")).toHaveValue("kept");

  consoleErrors.allow(/X-Frame-Options/);
  await slide("A site that refuses", async () => {
    await visit(await outside.publish("/closed", "no", { ...HTML, "x-frame-options": "DENY" }));
    await expect(web.getByRole("link", { name: "Open it in a tab" })).toBeVisible();
  });
  await visit(server.origin);
  await expect(web.getByRole("alert")).toContainText("inside itself");

  await context.route("https://www.youtube-nocookie.com/**", (route) =>
    route.fulfill({ contentType: "text/html", body: `From ${route.request().headers().referer}` }),
  );
  await visit("youtu.be/aB3_-x?t=1m5s");
  await expect(frame).toHaveAttribute("src", "https://www.youtube-nocookie.com/embed/aB3_-x?start=65");
  await expect(frame).toHaveAttribute("referrerpolicy", "strict-origin-when-cross-origin");
  await expect(frame.contentFrame().locator("body")).toHaveText(`From ${page.url()}`);
});

test("Feeds reads an untidy podcast and remembers the place", async ({
  server,
  desktop,
  outside,
  slide,
  consoleErrors,
}) => {
  const item = (title, rest) => `<item><guid>same</guid><title>${title}</title>${rest}</item>`;
  const feed = `<?xml version="1.0" encoding="ISO-8859-1"?><rss version="2.0"><channel><title>Café on the quay</title>
    ${item("Why&nbsp;neap tides are small", '<pubDate>Tue, 02 Jan 2024 10:00:00 GMT</pubDate><link>/neap</link><enclosure url="neap.mp3" type="audio/mpeg"/><description>&lt;p>The sun and the moon pull at &lt;b>right angles&lt;/b>.&lt;/p></description>')}
    ${item("Reading a tide table", "<pubDate>last Tuesday</pubDate>")}</channel></rss>`;
  await outside.publish("/show/neap.mp3", ffmpeg(server, "a.mp3", "sine=d=120"), {
    "content-type": "audio/mpeg",
  });
  const feeds = await desktop.open("Feeds");
  const subscribe = async (url) => {
    await feeds.getByLabel("Feed address").fill(url);
    await desktop.button("Subscribe").click();
  };
  consoleErrors.allow(/status of 422/);
  await slide("A broken feed is explained", async () => {
    await subscribe(await outside.publish("/broken", "<rss><chan"));
    await expect(feeds.getByRole("alert")).toContainText("or it is damaged");
  });
  await slide("Every item, once", async () => {
    await subscribe(await outside.publish("/show/feed", Buffer.from(feed, "latin1")));
    await expect(feeds.locator(".entry strong")).toHaveText([
      "Café on the quay",
      "Why neap tides are small",
      "Reading a tide table",
    ]);
  });
  const audio = feeds.locator("audio");
  await feeds.getByText("Why neap").click();
  await desktop.button("Play").click();
  await expect.poll(() => mediaState(audio, "currentTime")).toBeGreaterThan(0);
  await feeds.getByLabel("Position").fill("75");
  await expect.poll(() => mediaState(audio, "currentTime")).toBeGreaterThan(75.2);
  await Promise.all([desktop.page.waitForResponse("**/marks"), desktop.button("Pause").click()]);
  await slide("An episode goes on from where it was left", async () => {
    await desktop.reload();
    await expect.poll(() => mediaState(audio, "currentTime")).toBeGreaterThan(74);
  });
});
