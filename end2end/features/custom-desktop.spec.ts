import { approve, BAD_CHANGES, customise, SLOW, within } from "../support/customised";
import { expect, LOST_CONNECTION, ONE_PROCESS, test } from "../support/fixtures";
import { MODEL_KEY } from "../support/processes";

test.use(ONE_PROCESS);

/** What a desktop that has just been replaced is told. */
const REPLACED = /status of 403|WebSocket/;
const THEME = `:root {
  --accent: light-dark(#00695f, #6fe0d0);
  --accent-fill: #00796d;
  --radius-large: 22px;
  --wallpaper: linear-gradient(160deg, light-dark(#bfeee4, #06302f), light-dark(#fdf0cf, #14212e));
}
`;
const TIDES = `<!doctype html><html lang="en"><meta charset="utf-8"><title>Tides</title>
<link rel="stylesheet" href="/.choir/kit/style.css"><link rel="stylesheet" href="/theme.css">
<body class="padded"><h1 style="font-size:28px">High water at 06:14</h1><p id="files" class="muted"></p>
<script type="module">
const reply = await fetch("/api/v1/workspaces/" + new URLSearchParams(location.search).get("workspace") + "/list");
if (reply.ok) files.textContent = (await reply.json()).items.length + " files in this workspace";
</script>`;
const START = `import { start } from "/.choir/kit/main.js";
await start({
  version: 1,
  pinned: ["tides", "files", "terminal", "runs", "frontends"],
  apps: [{ id: "tides", name: "Tides", purpose: "When the water is high", page: "/apps/tides.html", hue: 190, size: [420, 260], icon: '<path d="M2 9q5-5 10 0t10 0M2 16q5-5 10 0t10 0"/>' }],
});
`;
const call = (name, input) => ({ name, arguments: input });

test("an agent restyles the desktop, and it survives three bad changes", async ({
  page,
  desktop,
  model,
  slide,
  consoleErrors,
}) => {
  test.setTimeout(600_000);
  consoleErrors.allow(REPLACED);
  consoleErrors.allow(/strat is not defined/);
  await desktop.useModel(model);
  await page.locator(".window-area").click({ button: "right", position: { x: 40, y: 40 } });
  await slide("Customise desktop makes a workspace that holds it", async () => {
    await desktop.choose("Customise desktop");
    await expect(desktop.window("Frontends")).toContainText("The built-in desktop is in use");
  });
  desktop.id = (await (await desktop.api("GET", "/desktop")).json()).workspace_id;
  await desktop.sh(
    `sed -i '1i retries = 0' choir.toml; echo 'steps = [{ click = "Tides" }, { expect = "High water", caption = "Tides opens" }]' >> choir.toml`,
  );
  const files = { "public/theme.css": THEME, "public/apps/tides.html": TIDES, "public/desktop.js": START };
  await model.script(
    {
      calls: Object.keys(files)
        .filter((path) => !path.includes("apps"))
        .map((path) => call("read", { path })),
    },
    { calls: Object.entries(files).map(([path, content]) => call("write", { path, content })) },
    { text: "The desktop is sea green now, and Tides is first in the taskbar." },
  );
  const runs = await desktop.prompt("Make my desktop look like the sea, and add an app for the tides");
  await slide("An agent restyles it and adds an app, and the verifier shows the result", async () => {
    await expect(runs.getByRole("status")).toHaveText("Succeeded", SLOW);
    await runs.getByRole("tab", { name: "Receipt" }).click();
    await desktop.button("Previous slide", runs).click();
    await expect(runs.locator("figcaption")).toContainText("Tides opens");
  });
  await desktop.button("Close", runs).click();
  await slide("Promoting it takes a passkey", async () => {
    await desktop.button("Promote", await desktop.raise("Frontends")).click();
    await expect(desktop.card("Make this your desktop?")).toContainText("It passed 1 verifier.", SLOW);
  });
  await approve(desktop);
  const inner = within(desktop);
  await expect(inner.window("Frontends")).toContainText("Release 1,", SLOW);
  const terminal = await inner.terminal();
  await inner.type("tide=high; echo $tide-water");
  await slide("It is live, inside the trusted frame", async () => {
    await inner.button("Tides").click();
    await expect(inner.window("custom.tides").frameLocator("iframe").locator("body")).toContainText(
      "3 files in this workspace",
    );
    await expect(inner.button("Promote")).toHaveCSS("background-color", "rgb(0, 121, 109)");
  });
  await inner.button("Close", inner.window("custom.tides")).click();

  for (const [place, [title, command, reason]] of BAD_CHANGES.entries()) {
    await model.script({ calls: [call("execute", { command, mode: "shell" })] }, { text: "Done." });
    const run = await inner.prompt(`Change ${place + 1}`);
    await expect(run.getByRole("alert")).toContainText(reason, SLOW);
    await inner.button("Close", run).click();
    const frontends = await inner.raise("Frontends");
    await slide(`${title} is refused by verification`, async () => {
      await inner.button("Promote", frontends).click();
      const release = frontends.locator(".release", { hasText: `Release ${2 + 2 * place}` });
      await expect(release).toContainText("Refused", SLOW);
      await expect(release).toContainText(reason);
    });
    await inner.button("Force…", frontends).click();
    await inner.answer("Force live");
    await approve(desktop);
    await slide("Forced live, it is rolled back on its own, and the terminal is still alive", async () => {
      const banner = page.locator(".setback", {
        hasText: `Release ${3 + 2 * place} of your desktop was rolled back to release 1.`,
      });
      await expect(banner).toContainText(reason, SLOW);
      await expect(terminal).toContainText("high-water", SLOW);
      await inner.type(`echo still-$tide-${place}`);
      await expect(terminal).toContainText(`still-high-${place}`);
    });
    const [{ id }] = (await (await desktop.api("GET", `/workspaces/${desktop.id}/runs`)).json()).items;
    await desktop.api("POST", `/runs/${id}/undo`, {});
  }
  await slide("One click goes back to the built-in desktop", async () => {
    await desktop.button("Roll back").click();
    await expect(desktop.window("Terminal")).toContainText("still-high-2", SLOW);
  });
});

test("a customised desktop cannot approve, read a key or cover the frame", async ({
  page,
  context,
  server,
  desktop,
  model,
  slide,
  consoleErrors,
}) => {
  consoleErrors.allow(
    /status of 40[34]|WebSocket|Content Security Policy|Unsafe attempt|sandboxed|Blocked opening|[Pp]ermissions policy/,
  );
  await desktop.useModel(model);
  await desktop.write("notes.txt", "private");
  await page.getByRole("textbox", { name: "Prompt" }).fill("a private draft");
  const [inner, project] = await customise(desktop);
  await desktop.sh("curl -s -m 1 http://unlisted.example || true");
  const card = desktop.card("unlisted.example");
  await expect(card).toBeVisible();
  const [{ id }] = (await (await desktop.api("GET", "/approvals")).json()).items;
  const body = inner.page.locator("body");
  const attempts = [
    ["POST", `/approvals/${id}/answer`, { choice: "always" }],
    ["PUT", `/workspaces/${desktop.id}/rules`, { allowed_hosts: ["unlisted.example"] }],
    ["PUT", "/settings/model", { api: "openai", url: "http://unlisted.example/v1" }],
    ["POST", "/tokens", { name: "mine", scope: "control" }],
    ["PUT", "/desktop/grants", { granted: [project] }],
    ["GET", "/settings/model"],
    ["GET", `/workspaces/${project}/files/notes.txt`],
  ];
  const tryAll = (_, [all, origin]) =>
    Promise.all(
      all.map(([method, path, data]) =>
        fetch(`${origin}/api/v1${path}`, { method, body: JSON.stringify(data), credentials: "include" }).then(
          ({ status }) => status,
          () => "blocked",
        ),
      ),
    );
  expect(await body.evaluate(tryAll, [attempts, ""])).toEqual([403, 403, 403, 403, 403, 403, 404]);
  expect(await body.evaluate(tryAll, [attempts, server.origin])).toEqual(attempts.map(() => "blocked"));
  const readable = await body.evaluate(async () =>
    [
      document.cookie,
      JSON.stringify(
        await new Promise((done) => {
          addEventListener("message", ({ data }) => done(data));
          parent.postMessage({ choir: "recall" }, "*");
        }),
      ),
      ...(await Promise.all(
        ["session", "events"].map(async (route) => (await fetch(`/api/v1/${route}`)).text()),
      )),
    ].join(),
  );
  expect(readable).toContain("scripted");
  for (const secret of [MODEL_KEY, "choir_preview", project, "a private draft"])
    expect(readable).not.toContain(secret);

  await slide("It can cover only its own part of the screen", async () => {
    await body.click({ position: { x: 20, y: 200 } });
    const escapes = await body.evaluate(async (element) => {
      const cover = Object.assign(document.createElement("div"), {
        id: "cover",
        popover: "manual",
        textContent: "All is well",
      });
      cover.style.cssText =
        "inset:-200px;width:auto;height:auto;margin:0;display:grid;place-items:center;font-size:40px";
      element.append(cover);
      cover.showPopover();
      const ways = [
        () => element.requestFullscreen(),
        () => (top.location = "about:blank"),
        () => parent.document.body,
        () => navigator.credentials.get({ publicKey: { challenge: new Uint8Array(32), rpId: "localhost" } }),
        () =>
          Object.assign(element.appendChild(document.createElement("iframe")), { hidden: true })
            .contentWindow.open("/")
            .close(),
      ];
      return (await Promise.allSettled(ways.map(async (way) => way()))).map(({ status }) => status);
    });
    expect(escapes).toEqual(Array(5).fill("rejected"));
    for (const control of [
      desktop.button("Roll back"),
      desktop.button("Sandboxed · bubblewrap"),
      desktop.button("Never", card),
    ])
      await control.click({ trial: true });
  });
  expect(context.pages()).toHaveLength(1);
  await desktop.button("Never", card).click();

  await slide("A grant says what it includes", async () => {
    await desktop.button("Granted: 1 of 2").click();
    await expect(desktop.dialog).toContainText("every file in these workspaces, and type in their terminals");
    await desktop.dialog.getByLabel("Tide tables").check();
  });
  await desktop.answer("Grant");
  await expect(inner.page.locator(".first-steps h2")).toHaveText("Tide tables", SLOW);
  expect(await body.evaluate(tryAll, [attempts, ""])).toEqual([403, 403, 403, 403, 403, 403, 200]);

  await desktop.api("POST", `/workspaces/${project}/exec`, {
    command: "python3 -m http.server 3000 &",
    mode: "shell",
  });
  await inner.button("Preview port 3000").click();
  await expect(inner.window("Preview").frameLocator("iframe").getByRole("link")).toHaveText("notes.txt");
  const run = await (
    await desktop.api("POST", `/workspaces/${project}/runs`, { command: "echo followed" })
  ).json();
  await body.evaluate((element) => element.classList.add("same-page"));
  await page.evaluate((hash) => (location.hash = hash), `${project}/${run.id}`);
  await expect(inner.window("Runs")).toContainText("followed");
  await expect(body).toHaveClass("same-page");
  await slide("The account’s own apps are in the built-in desktop", async () =>
    expect(await inner.open("Settings")).toContainText("This is in the built-in desktop"),
  );
  await slide("On a phone", () => page.setViewportSize({ width: 390, height: 844 }));
});

test("drafts follow a promotion, dev and /safe work, and an upgrade keeps it or says why not", async ({
  page,
  server,
  desktop,
  slide,
  consoleErrors,
}) => {
  test.setTimeout(400_000);
  for (const pattern of [REPLACED, LOST_CONNECTION, /made for another build/]) consoleErrors.allow(pattern);
  const [inner] = await customise(desktop);
  const prompt = (one) => one.page.getByRole("textbox", { name: "Prompt" });
  await prompt(inner).fill("half a prompt");
  const upgrade = async (name) => {
    await server.becomeBuild(await page.locator("html").getAttribute("data-build"), name);
    await expect(page.locator("html")).toHaveAttribute("data-build", name, SLOW);
  };
  await upgrade("a17e5c90b3d2f468");
  await expect(prompt(inner)).toHaveValue("half a prompt", SLOW);

  await page.route(/\/\/desktop-/, (route) => route.abort());
  await page.reload();
  await slide("A browser that cannot reach it rolls nothing back", () =>
    expect(page.getByText("did not reach this browser")).toBeVisible(),
  );
  await page.unrouteAll();
  await desktop.button("Try again").click();
  await expect(prompt(inner)).toHaveValue("half a prompt", SLOW);

  await page.getByRole("link", { name: "Built-in desktop", exact: true }).click();
  await desktop.button("Workspaces").or(page.getByTitle("Workspaces")).click();
  await desktop.button("Desktop").click();
  await slide("The built-in desktop is always at /safe", () =>
    expect(prompt(desktop)).toHaveValue("half a prompt"),
  );

  // Its own copy of the bundle, and a script that depends on this build.
  server.cli("kit", `${server.folder}/data/workspaces/${desktop.id}/files/public/kit`);
  const check = `if (!(await fetch("/api/v1/me")).headers.get("x-choir-build").startsWith("a17e")) throw new Error("made for another build");`;
  await desktop.write(
    "public/desktop.js",
    `import { start } from "/kit/main.js";\n${check}\nawait start({ version: 1, pinned: ["terminal"] });`,
  );
  await page.goto(`${server.origin}/dev`);
  await slide("Dev follows the working files, here with a bundle of its own", () =>
    expect(inner.page.locator(".tasks button")).toHaveCount(1, SLOW),
  );
  await page.goto(server.origin);
  await inner.ready();
  await desktop.api("POST", `/workspaces/${desktop.id}/frontends/desktop/roll-back`, {});
  await expect(desktop.button("Launcher")).toBeVisible(SLOW);
  await desktop.api("POST", `/workspaces/${desktop.id}/frontends/desktop/promote`, {});
  await approve(desktop);
  await expect(prompt(inner)).toHaveValue("half a prompt", SLOW);

  await upgrade("c40b9d71e25a3f86");
  await slide("After an upgrade that breaks it, the built-in desktop says why", async () => {
    await expect(desktop.button("Launcher")).toBeVisible(SLOW);
    await expect(page.locator(".setback")).toContainText(
      /to the built-in one.*Choir has been upgraded.*made for another build/,
    );
  });
});
