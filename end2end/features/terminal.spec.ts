import { createHash } from "node:crypto";

import { PHONE } from "../support/desktop";
import { LOST_CONNECTION, expect, test } from "../support/fixtures";

test.use({ permissions: ["clipboard-read", "clipboard-write"] });

test("Terminal keeps its shell, its screen and its size across a reload", async ({ desktop, slide }) => {
  const terminal = await desktop.terminal();
  const rowsMatch = async (round) => {
    await desktop.type(`echo ${round} $(stty size) $kept`);
    await expect(terminal).toContainText(
      new RegExp(`${round} ${await terminal.locator(".xterm-rows > div").count()} \\d+ yes`),
    );
  };
  await desktop.type("kept=yes; printf 'A\\xe2'; sleep 1; printf '\\x94\\x80B\\xffC\\n'");
  await expect(terminal).toContainText("A─B�C");
  await rowsMatch("cold");
  await slide("The same shell after a reload", async () => {
    await desktop.reload();
    await expect(terminal).toContainText("A─B�C");
    await desktop.button("Maximise", terminal).click();
    await rowsMatch("maximised");
  });
  await desktop.page.keyboard.press("Alt+Shift+H");
  await desktop.page.keyboard.press("Alt+Shift+H");
  await expect.poll(async () => (await terminal.boundingBox()).height).toBeLessThan(450);
  await rowsMatch("snapped");
  await desktop.button("Minimise", terminal).click();
  await rowsMatch("restored");
  await desktop.type("exit");
  await expect(terminal).toHaveCount(0);
});

test("vim and top come back after a reload and on a second device", async ({
  page,
  browser,
  desktop,
  slide,
}) => {
  const terminal = await desktop.terminal();
  await desktop.type("seq 300; echo marker-$((6*7)); vim -u NONE -N tides.txt");
  await expect(terminal).toContainText('"tides.txt" [New]');
  await page.keyboard.type("iebb\nflood\nneap");
  await page.keyboard.press("Escape");
  await desktop.button("New tab").click();
  await expect(terminal.locator(".terminal-app:visible")).toContainText("/workspace $");
  await desktop.type("top -d 0.5");
  await expect(terminal).toContainText("%Cpu");
  await slide("top goes on after a reload", async () => {
    await desktop.reload();
    await expect(terminal.locator(".terminal-app:visible")).toContainText(/%Cpu.*PID USER.*vim/);
  });
  await page.keyboard.type("q");
  await slide("So does vim, in the first tab, with its arrow keys", async () => {
    await page.keyboard.press("Alt+Shift+O");
    await expect(terminal.locator(".terminal-app:visible")).toContainText(/ebb\s*flood\s*neap/);
    await expect(terminal.locator("textarea").first()).toBeFocused();
    await page.keyboard.press("ArrowUp");
    await page.keyboard.type("A tide");
    await page.keyboard.press("Escape");
    await expect(terminal).toContainText("flood tide");
  });
  await expect
    .poll(async () => (await desktop.api("GET", `/workspaces/${desktop.id}/layout`)).text())
    .toContain("*1.");

  const phone = await desktop.onAnotherDevice(browser, PHONE);
  const small = phone.window("Terminal").locator(".terminal-app:visible");
  await slide(
    "A phone gets the same screen, and a row of keys",
    () => expect(small).toContainText("flood tide"),
    phone.page,
  );
  await phone.button("Up").tap();
  await phone.page.keyboard.type("dd:wq\n");
  await expect.poll(() => desktop.sh("cat tides.txt || true")).toBe("flood tide\nneap\n");
  await phone.page.keyboard.type("echo slept-$(sleep 600)\n");
  await phone.button("Ctrl").tap();
  await phone.page.keyboard.type("c");
  await expect(small).toContainText("^C");
  await phone.page.context().close();

  await slide("The scrollback came back too, and can be searched", async () => {
    await desktop.type("");
    await page.keyboard.press("Control+Shift+F");
    await terminal.getByLabel("Find", { exact: true }).fill("117");
    await expect(terminal.locator(".terminal-app:visible")).toContainText("116117118");
  });
});

test("a query is answered once, however many reloads and viewers there are", async ({ browser, desktop }) => {
  const terminal = await desktop.terminal();
  const ask = "printf '\\e[6n'; read -rsd R; echo answered-$((++n))";
  await desktop.type(ask);
  await expect(terminal).toContainText("answered-1");
  for (let round = 0; round < 3; round++) {
    await desktop.reload();
    await expect(terminal).toContainText("answered-1");
  }
  const other = await desktop.onAnotherDevice(browser);
  await expect(other.window("Terminal")).toContainText("answered-1");
  await desktop.type(`${ask}; read -rt 2 -N 1 junk; echo "junk=[$junk]"`);
  await expect(other.window("Terminal")).toContainText(/answered-2\s*junk=\[\]/);
  await other.page.context().close();
});

test("colours, wide characters, IME, links, the clipboard and Ctrl+W", async ({
  page,
  context,
  desktop,
  outside,
  slide,
}) => {
  const terminal = await desktop.terminal();
  const paste = async (text) => {
    await page.evaluate((held) => navigator.clipboard.writeText(held), text);
    await page.keyboard.press("Control+Shift+V");
  };
  const lines = "0123456789 tide table\n".repeat(48_000);
  await desktop.type("stty -echo; echo ready-$?; sleep 3; cat > o; stty echo; clear; sha1sum o");
  await expect(terminal).toContainText("ready-0");
  await paste(lines);
  await page.keyboard.press("Control+d");
  await expect(terminal).toContainText(createHash("sha1").update(lines).digest("hex"));

  await paste("touch one\ntouch two\n");
  await expect(terminal).toContainText("touch two");
  expect(await desktop.sh("ls")).toBe("o\n");
  await page.keyboard.press("Enter");
  await expect.poll(() => desktop.sh("ls")).toBe("o\none\ntwo\n");

  await page.keyboard.type("clear; echo wrong");
  await page.keyboard.press("Control+Alt+w");
  const devtools = await context.newCDPSession(page);
  await devtools.send("Input.imeSetComposition", { text: "nihao", selectionStart: 5, selectionEnd: 5 });
  await devtools.send("Input.insertText", { text: "你好" });
  await expect(terminal.locator(".xterm-rows")).toContainText("echo 你好");
  await page.keyboard.type(" | tee said\n");
  await expect.poll(() => desktop.sh("cat said || true")).toBe("你好\n");

  await outside.publish("/favicon.ico", "");
  const url = await outside.publish(`/${"long/".repeat(80)}end`, "found");
  await slide("True colour, wide characters and a wrapped link", async () => {
    await desktop.write(
      "show",
      `printf '\\e[38;2;255;170;80mamber\\e[0m 🌊 \\e]8;;file:///a\\e\\\\local\\e]8;;\\e\\\\\\n${url}\\n'`,
    );
    await desktop.type("bash show");
    await expect(terminal.getByText("amber")).toHaveCSS("color", "rgb(255, 170, 80)");
  });
  await desktop.pointAtText("local");
  await page.mouse.down();
  await page.mouse.up();
  await desktop.pointAtText("long/long");
  await expect(terminal.locator(".xterm-cursor-pointer")).toBeVisible();
  await page.mouse.down();
  const [opened] = await Promise.all([context.waitForEvent("page"), page.mouse.up()]);
  await expect(opened).toHaveURL(url);
  expect(context.pages()).toHaveLength(2);
  await opened.close();

  await desktop.pointAtText("amber");
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await page.keyboard.press("Control+c");
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe("amber");
});

test("Ctrl+C ends a flood", async ({ page, desktop }) => {
  const terminal = await desktop.terminal();
  await desktop.type("yes flood");
  await expect(terminal).toContainText("floodfloodflood");
  await page.waitForTimeout(5000);
  await page.keyboard.press("Control+c");
  await page.keyboard.type("echo ended-$?\n");
  await expect(terminal).toContainText("ended-130");
});

test("each key arrives once across cuts, and a dead link is noticed", async ({
  page,
  desktop,
  slide,
  consoleErrors,
}) => {
  consoleErrors.allow(LOST_CONNECTION);
  const link = { carries: true, cut: () => {} };
  await page.routeWebSocket(/terminals/, (browserSide) => {
    const serverSide = browserSide.connectToServer();
    browserSide.onMessage((message) => link.carries && serverSide.send(message));
    serverSide.onMessage((message) => link.carries && !link.isDeaf && browserSide.send(message));
    link.cut = () => Promise.all([browserSide.close(), serverSide.close()]);
  });
  await desktop.reload();
  const terminal = await desktop.terminal();
  await desktop.type("cat > typed");
  // A key that arrives before the shell has left its line editor is not echoed.
  await expect.poll(() => desktop.sh("ls")).toContain("typed");
  // These arrive, but their acknowledgement does not.
  link.isDeaf = true;
  await page.keyboard.type("ebb ", { delay: 30 });
  link.carries = false;
  await page.keyboard.type("and ");
  await link.cut();
  await page.keyboard.type("flow ", { delay: 40 });
  Object.assign(link, { carries: true, isDeaf: false });
  await expect(terminal).toContainText("ebb and flow");

  link.carries = false;
  await page.keyboard.type("again\n");
  await slide("A link that carries nothing", () => expect(terminal).toContainText("is sent when it is back"));
  link.carries = true;
  await expect.poll(() => desktop.sh("cat typed")).toBe("ebb and flow again\n");
});

test("closing a terminal asks first if a job is running", async ({ desktop, slide }) => {
  const terminal = await desktop.terminal();
  const close = () => desktop.button("Close", terminal.locator(".window-bar")).click();
  await close();
  await expect(terminal).toHaveCount(0);
  await desktop.terminal();
  await desktop.type("sleep 600 & echo began-$?");
  await expect(terminal).toContainText("began-0");
  await close();
  await slide("What would end", () => expect(desktop.dialog).toContainText("sleep 600"));
  await desktop.answer("Cancel");
  expect(await desktop.sh("cat /proc/*/comm")).toContain("sleep");
  await close();
  await desktop.answer("End and close");
  await expect.poll(() => desktop.sh("cat /proc/*/comm || true")).not.toContain("sleep");
});
