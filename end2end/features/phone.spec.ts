// The main job on a phone. Its keyboard is drawn here, and lies over the page as Safari's does.
import { PHONE } from "../support/desktop";
import { expect, test } from "../support/fixtures";
import { FIX, addRepository } from "../support/project";

const KEYBOARD = 336;

test.use({ ...PHONE, inDarkToo: false, settings: { CHOIR_PRIVATE_HOSTS: "127.0.0.2" } });

function addKeyboard(height) {
  let covered = 0;
  const view = Object.defineProperties(new EventTarget(), {
    height: { get: () => innerHeight - covered },
    offsetTop: { value: 0 },
    scale: { value: 1 },
  });
  Object.defineProperty(window, "visualViewport", { value: view });
  const keys = Object.assign(document.createElement("div"), { popover: "manual", ariaHidden: "true" });
  keys.style.cssText = `inset:auto 0 0;width:100%;height:${height}px;margin:0;border:0;padding:24px 0;box-sizing:border-box;background:#d3d5db;color:#222;font:22px/58px system-ui;letter-spacing:22px;text-align:center;white-space:pre`;
  keys.textContent = "qwertyuiop\nasdfghjkl\nzxcvbnm";
  setInterval(() => {
    const isUp =
      document.activeElement?.matches("textarea, input:not([type=checkbox], [type=radio])") ?? false;
    if (isUp === covered > 0) return;
    covered = isUp ? height : 0;
    if (isUp) document.documentElement.appendChild(keys).showPopover();
    else keys.remove();
    view.dispatchEvent(new Event("resize"));
  }, 50);
}

/** Those that can be tapped, and are under 44 pixels a side. A whole line takes its number's taps. */
function smallTargets() {
  return [
    ...document.querySelectorAll(
      "button:not(.line-number, .file-link), select, summary, a.icon-button, .item",
    ),
  ]
    .filter((one) => {
      const { x, y, width, height } = one.getBoundingClientRect();
      return (
        one.contains(document.elementFromPoint(x + width / 2, y + height / 2)) &&
        Math.min(width, height) < 43.5
      );
    })
    .map((one) => one.outerHTML.slice(0, 120));
}

test.beforeEach(async ({ context, desktop }) => {
  await context.addInitScript(addKeyboard, KEYBOARD);
  await desktop.reload();
});

const checked = (page, slide) => (caption, step) =>
  slide(caption, async () => {
    await step();
    await expect.poll(() => page.evaluate(smallTargets)).toEqual([]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.viewport.width);
  });

async function isAboveKeyboard(...parts) {
  await expect(parts[0].page().locator("html")).toHaveAttribute("data-keyboard");
  for (const part of parts) {
    await expect(part).toBeInViewport({ ratio: 0.99 });
    const bottom = async () => part.boundingBox().then(({ y, height }) => y + height);
    await expect.poll(bottom).toBeLessThanOrEqual(PHONE.viewport.height - KEYBOARD);
  }
}

test("a task, an approval, a review, a commit and an undo", async ({
  page,
  desktop,
  model,
  outside,
  slide,
}) => {
  const [show, runs, changes] = [checked(page, slide), desktop.window("Runs"), desktop.window("Changes")];
  const shell = (command) => ({ calls: [{ name: "execute", arguments: { command } }] });
  await addRepository(desktop);
  await desktop.useModel(model);
  const ports = "seq -f 'export const port%g = null;' 40 > src/ports.js";
  await model.script(shell(`curl -fsS ${outside.url}/hello; ${ports}`), ...FIX);
  const prompt = page.getByRole("textbox", { name: "Prompt" });
  await show("A task, above the keyboard", async () => {
    await prompt.tap();
    await prompt.fill("Two tests fail. Find out why and fix it, and list the ports.");
    await isAboveKeyboard(prompt, desktop.button("Send"));
  });
  await desktop.button("Send").tap();
  await show("An approval is a sheet", () =>
    expect(desktop.button("Once", desktop.card(outside.host))).toBeVisible(),
  );
  await desktop.button("Once", desktop.card(outside.host)).tap();
  await show("The thread", async () => expect(await desktop.finished()).toBe("Succeeded"));
  await show("A follow-up, above the keyboard", async () => {
    await runs.getByLabel("Follow-up").tap();
    await isAboveKeyboard(
      runs.getByLabel("Follow-up"),
      desktop.button("Send", runs),
      runs.getByText("all three tests pass"),
    );
  });
  await runs.getByLabel("Follow-up").blur();

  const diff = await desktop.diff();
  await show("The diff has the screen", async () => {
    await expect(desktop.button("Add it and prove this", diff)).toBeVisible();
    await expect(diff.getByText("export const port15 ")).toBeInViewport();
  });
  await show("A tap on a line comments on it", async () => {
    await diff.locator("tr", { hasText: "port17 " }).tap();
    const field = diff.getByLabel("Your comment on line 17");
    await field.fill("Drop this port");
    await isAboveKeyboard(field, runs.getByRole("button", { name: /^Send/ }));
  });
  await model.script(shell("sed -i /port17/d src/ports.js"), { text: "Dropped." });
  await runs.getByRole("button", { name: /^Send/ }).tap();
  await expect(runs).toContainText("Dropped.");
  await desktop.finished();

  await desktop.button("Commit and push…", await desktop.diff()).tap();
  const message = changes.getByRole("textbox", { name: /message/i });
  await show("What is to be committed", () => expect(changes).toContainText("ports.js"));
  await show("A commit, above the keyboard", async () => {
    await message.tap();
    await message.fill("Find the next high water");
    await isAboveKeyboard(message, changes.getByRole("button", { name: /^Commit/ }));
  });
  await changes.getByRole("button", { name: /^Commit/ }).tap();
  await expect.poll(() => desktop.sh("git log -1 --format=%s")).toBe("Find the next high water\n");

  await desktop.button("Undo", await desktop.raise("Runs")).tap();
  await show("An undo says what it will change", () => expect(desktop.dialog).toContainText("src/tides.js"));
  await desktop.button("Undo", desktop.dialog).tap();
  await show("Undone", () => expect(runs.getByRole("status")).toHaveText("Undone"));
});

test("Terminal scrolls by a swipe and fits whoever types, and a file can be moved", async ({
  page,
  browser,
  context,
  desktop,
  slide,
}) => {
  const show = checked(page, slide);
  const terminal = await desktop.terminal();
  await desktop.type("seq 300");
  await show("Terminal, above the keyboard", async () => {
    await expect(terminal).toContainText("300");
    await isAboveKeyboard(terminal.locator(".xterm-rows > div").last(), desktop.button("Esc"));
  });
  const devtools = await context.newCDPSession(page);
  const touch = (type, y) =>
    devtools.send("Input.dispatchTouchEvent", { type, touchPoints: y ? [{ x: 200, y }] : [] });
  await touch("touchStart", 100);
  for (let y = 120; y <= 400; y += 20) await touch("touchMove", y);
  await touch("touchEnd");
  await expect(terminal).not.toContainText("300");

  const laptop = await desktop.onAnotherDevice(browser, {
    viewport: { width: 1440, height: 900 },
    screen: { width: 1440, height: 900 },
    hasTouch: false,
    isMobile: false,
  });
  await laptop.window("Terminal").locator(".terminal-screen").click();
  // With no new focus, as when somebody comes back to a window that was left in front.
  for (const [round, device] of [desktop, laptop, desktop, laptop].entries()) {
    const own = device.window("Terminal");
    await device.page.keyboard.type(`echo ${round}: $(stty size)\n`);
    await expect(own).toContainText(`${round}: ${await own.locator(".xterm-rows > div").count()} `);
  }
  await laptop.page.context().close();
  await terminal.locator("textarea").blur();

  await desktop.sh("mkdir -p charts/old; touch tides.txt");
  const files = await desktop.open("Files");
  await show("Files", () => expect(desktop.item("tides.txt")).toBeVisible());
  await desktop.item("tides.txt").locator(".more").tap();
  await show("A file’s menu", () =>
    expect(page.getByRole("menuitem", { name: "Move to…" })).toBeInViewport(),
  );
  await desktop.choose("Move to…");
  await desktop.button("charts", desktop.dialog).tap();
  await show("Choosing a folder", () => expect(desktop.button("old", desktop.dialog)).toBeVisible());
  await desktop.button("Move here").tap();
  await expect(files).not.toContainText("tides.txt");
  await desktop.sh("test -e charts/tides.txt");
});
