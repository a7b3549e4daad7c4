import { expect, ONE_PROCESS, test } from "../support/fixtures";
import { SIGNED_IN_TO_API, serveTwoPorts } from "../support/project";

test.use({
  settings: { CHOIR_DEFAULT_ALLOW: "npm" },
  ...ONE_PROCESS,
});

const SIGN_IN_APP = `require("http").createServer((request, reply) => {
  const page = (body) => reply.writeHead(200, { "content-type": "text/html", "x-frame-options": "DENY" }).end("<body style='font:16px system-ui;padding:24px'>" + body);
  if (request.method === "POST" && request.headers.origin === "http://" + request.headers.host)
    reply.writeHead(303, { location: "http://localhost:3000/account", "set-cookie": ["t=a|b; SameSite=Lax; HttpOnly", "u=2"] }).end();
  else if (request.url === "/account") page("<h1>Signed in with " + request.headers.cookie + "</h1>");
  else page("<h1>Harbour office</h1><form method=post><button>Sign in</button></form>");
}).listen(3000, "localhost");`;

async function previewOf(desktop, port) {
  await desktop.button(`Preview port ${port}`).click({ timeout: 60_000 });
  const window = desktop.window("Preview");
  return [window, window.frameLocator("iframe")];
}

test("a stock Vite app hot-reloads in a window", async ({ page, desktop, slide }) => {
  await desktop.sh(
    "npm create --yes vite@7 site -- --template vanilla && cd site && npm install --no-audit --no-fund",
  );
  const terminal = await desktop.terminal();
  await desktop.type("cd site && npm run dev");
  await slide("A port that opens offers itself", () =>
    expect(desktop.button("Preview port 5173")).toBeVisible({ timeout: 60_000 }),
  );
  await desktop.pointAtText("5173");
  await expect(terminal.locator(".xterm-cursor-pointer")).toBeVisible();
  await page.mouse.down();
  await page.mouse.up();
  const window = desktop.window("Preview");
  const app = window.frameLocator("iframe");
  await slide("The app, with no change to its config", async () => {
    await app.getByRole("button", { name: "count is 0" }).click();
    await expect
      .poll(() => app.locator("img").evaluateAll((all) => all.map((one) => one.naturalWidth > 0)))
      .toEqual([true, true]);
  });
  await slide("A change of style arrives, and the count is kept", async () => {
    await desktop.sh("echo 'h1 { color: rgb(0, 128, 128) }' >> site/src/style.css");
    await expect(app.locator("h1")).toHaveCSS("color", "rgb(0, 128, 128)");
    await expect(app.getByRole("button")).toHaveText("count is 1");
  });

  await desktop.sh("sed -i 's/Hello Vite!/High water/' site/src/main.js");
  await expect(app.locator("h1")).toHaveText("High water");
  await app.getByRole("button", { name: "count is 0" }).click();

  const title = (await desktop.raise("Terminal")).getByRole("heading");
  const [from, { x, y }] = [await terminal.boundingBox(), await window.boundingBox()];
  await desktop.drag(title, x - from.x + 60, y - from.y + 200);
  await page.mouse.move(x + 20, y + 120);
  expect(await terminal.boundingBox()).toMatchObject({ x: x + 60, y: y + 200 });
  await page.mouse.click(x + 20, y + 120);
  await expect(window).toHaveClass(/front/);
  await expect(app.getByRole("button")).toHaveText("count is 1");

  await slide("A deep link, at the size of a phone", async () => {
    await window.getByLabel("Address").fill("http://localhost:5173/ports/north?day=1");
    await page.keyboard.press("Enter");
    await window.getByLabel("Size").selectOption("Phone");
    await expect(app.getByRole("button")).toHaveText("count is 0");
    expect(await app.locator("body").evaluate(() => [location.pathname, innerWidth])).toEqual([
      "/ports/north",
      390,
    ]);
  });
});

test("an app’s own sign-in works in the window and in a tab, and its page cannot use the API", async ({
  page,
  context,
  server,
  desktop,
  slide,
  consoleErrors,
}) => {
  await desktop.write("app.cjs", SIGN_IN_APP);
  await desktop.sh("node app.cjs &");
  const [window, app] = await previewOf(desktop, 3000);
  await slide("The address bar follows the app’s redirect", async () => {
    await app.getByRole("button", { name: "Sign in" }).click();
    await expect(app.locator("h1")).toHaveText("Signed in with t=a|b; u=2");
    await expect(window.getByLabel("Address")).toHaveValue("/account");
  });
  await window.getByLabel("Address").fill("/");
  const [tab] = await Promise.all([
    context.waitForEvent("page"),
    desktop.button("Open in a tab", window).click(),
  ]);
  await tab.getByRole("button", { name: "Sign in" }).click();
  await expect(tab.locator("h1")).toHaveText("Signed in with t=a|b; u=2");

  consoleErrors.allow(/CORS|ERR_FAILED|ERR_BLOCKED_BY_RESPONSE|status of 40[13]|WebSocket|Unsafe attempt/);
  const { id } = await (
    await desktop.api("POST", `/workspaces/${desktop.id}/terminals`, { cols: 80, rows: 24 })
  ).json();
  const attempts = async (body, [api, terminal]) => {
    // A new frame's, since the page's own would send these to its sandbox.
    const { fetch, WebSocket } = body.appendChild(document.createElement("iframe")).contentWindow;
    const post = {
      method: "POST",
      credentials: "include",
      mode: "no-cors",
      body: '{"command": "touch", "args": ["reached"]}',
    };
    const socket = new WebSocket(`${api.replace("http", "ws")}/terminals/${terminal}/socket`);
    const opened = new Promise((settle) =>
      ["open", "error"].forEach((kind) => socket.addEventListener(kind, () => settle(kind))),
    );
    await fetch(`${api}/exec`, post).catch(() => {});
    const read = await fetch(`${api}/files/app.cjs`, { credentials: "include" }).then(
      () => "read",
      () => "refused",
    );
    return [read, await opened, document.cookie, opener];
  };
  for (const place of [app, tab]) {
    expect(
      await place
        .locator("body")
        .evaluate(attempts, [`${server.origin}/api/v1/workspaces/${desktop.id}`, id]),
    ).toEqual(["refused", "error", "u=2", null]);
  }
  await expect(app.locator("body").evaluate(() => (top.location = "about:blank"))).rejects.toThrow(
    /permission/,
  );
  expect(await desktop.sh("ls")).toBe("app.cjs\n");
  expect(page.url()).toBe(`${server.origin}/`);
});

test("an app that will not start gets a diagnosis, and shows when it is fixed", async ({
  page,
  desktop,
  slide,
  consoleErrors,
}) => {
  consoleErrors.allow(/status of 502/);
  await desktop.write("app.cjs", SIGN_IN_APP.replace("http", "htpp"));
  await desktop.terminal();
  await desktop.type("node app.cjs");
  await expect(desktop.window("Terminal")).toContainText("MODULE_NOT_FOUND");
  const window = await desktop.open("Preview");
  const app = window.frameLocator("iframe");
  await slide("Any port can be asked for", () => window.getByLabel("Port").fill("3000"));
  await slide("The page names the hop, and gives the last output", async () => {
    await page.keyboard.press("Enter");
    await expect(window.getByRole("status")).toHaveText("Waiting for port 3000…");
    await expect(app.locator(".failed")).toContainText("Port");
    await expect(app.locator("pre")).toContainText("MODULE_NOT_FOUND");
    await expect(window.getByRole("status")).toBeHidden();
  });
  await desktop.write("app.cjs", SIGN_IN_APP);
  await desktop.type("node app.cjs");
  await expect(app.locator("h1")).toHaveText("Harbour office");
  await desktop.raise("Preview");
  await slide("On a phone", () => page.setViewportSize({ width: 390, height: 844 }));
});

test("a front end calls its API on another port, with cookies and a WebSocket", async ({ desktop }) => {
  await serveTwoPorts(desktop);
  const [, app] = await previewOf(desktop, 5173);
  await expect(app.getByRole("paragraph")).toHaveText(SIGNED_IN_TO_API);
  await expect(app.locator("script")).toHaveCount(1);
});

test("where a frame keeps no cookie, the app opens in a tab", async ({
  context,
  desktop,
  slide,
  consoleErrors,
}) => {
  consoleErrors.allow(/status of 401/);
  await serveTwoPorts(desktop);
  // As if the frame's cookie had been dropped.
  const elsewhere = (route) =>
    route.fulfill({ contentType: "text/html", body: "<script>location.replace('/')</script>" });
  await context.route("**/.choir/enter?*", elsewhere, { times: 1 });
  const [tab, [window]] = await Promise.all([context.waitForEvent("page"), previewOf(desktop, 5173)]);
  await expect(tab.getByRole("paragraph")).toHaveText(SIGNED_IN_TO_API);
  await slide("The window says where it is", () => expect(window).toContainText("This app opens in a tab"));
});
