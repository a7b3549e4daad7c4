import { readFileSync } from "node:fs";

import { Desktop } from "../support/desktop";
import { expect, test } from "../support/fixtures";
import { GIT_TOKEN } from "../support/processes";
import { FILES } from "../support/project";

const shell = (command, text) => ({ text, calls: [{ name: "execute", arguments: { command } }] });

test.use({ settings: { CHOIR_PRIVATE_HOSTS: "127.0.0.2", CHOIR_SANDBOX_DISK: "64M" } });

test("clone, install through the gate, allow a host, refuse a risky action and read the receipt", async ({
  page,
  context,
  server,
  model,
  outside,
  visitor: desktop,
  slide,
  consoleErrors,
}) => {
  const repository = await outside.repository("private-tides", FILES);
  await desktop.join();
  await slide("A private repository says that it needs a token", async () => {
    consoleErrors.allow(/status of (422|404)/);
    await page.getByLabel("Name").fill("Tide tables");
    await page.getByLabel("Clone").check();
    await page.getByLabel("Repository", { exact: true }).fill(repository);
    await desktop.button("Create workspace").click();
    await expect(page.getByRole("main").getByRole("alert")).toContainText("needs a token");
  });
  await slide("With one, it is cloned through the gate", async () => {
    await page.getByLabel("Token").fill(GIT_TOKEN);
    await desktop.button("Create workspace").click();
    await expect(await desktop.open("Files")).toContainText("package.json");
    await expect(page.getByRole("heading", { name: "Files" })).toBeVisible();
    await expect(desktop.button("Tide tables")).toBeVisible();
  });
  await desktop.button("Close", desktop.window("Files")).click();

  await desktop.useModel(model);
  await model.script(
    shell("npm install --no-audit pend@1.2.0", "First, the dependency."),
    shell(`curl -fsS ${outside.url}/hello`, "Now the harbour’s data."),
    shell("git push --force origin main", "I’ll overwrite the remote with this."),
    { text: "`pend` is installed. You refused the push, so nothing was pushed." },
  );
  const phone = new Desktop(await context.newPage(), server);
  await phone.page.setViewportSize({ width: 390, height: 844 });
  await phone.page.goto(server.origin);
  await page.bringToFront();
  const runs = await desktop.prompt("Add pend, fetch the harbour’s data, and push.");
  await slide("The registry is not on the allowlist, so the install waits", () =>
    expect(desktop.card("npm")).toContainText("Allow this host?"),
  );
  await desktop.button("Always", desktop.card("npm")).click();
  await slide("The package installs, and another host is met", async () => {
    await expect(runs).toContainText("added 1 package");
    await expect(desktop.card(outside.host)).toBeVisible();
  });
  await expect(phone.card(outside.host)).toContainText("the program waits for");
  await phone.button("Once", phone.card(outside.host)).click();
  await expect(runs).toContainText("hello from outside");

  const card = desktop.card("git push --force origin main");
  await slide("A force push is level C", async () => {
    await expect(desktop.button("Approve with passkey", card)).toBeVisible();
    await expect(runs.getByRole("status")).toHaveText("Waiting");
  });
  await slide(
    "Every open device shows the card",
    () => expect(phone.card("--force")).toBeInViewport({ ratio: 1 }),
    phone.page,
  );
  await slide("Refuse it, and the agent is told", async () => {
    await desktop.button("Refuse", card).click();
    await expect(runs.getByRole("status")).toHaveText("Succeeded");
    await expect(runs).toContainText("The person refused this");
    await expect(phone.card("--force")).toHaveCount(0);
  });

  const part = (name) => runs.getByRole("region", { name });
  await slide("The receipt has the hosts, the approvals and the cost", async () => {
    await runs.getByRole("tab", { name: "Receipt" }).click();
    await expect(runs).toContainText(/Est\. cost\s*\$0\.0/);
    await expect(part("Files")).toContainText("package-lock.json");
    await expect(part("Hosts")).toContainText(new RegExp(`${outside.host}\\s*Allowed`));
    await expect(part("Approvals").getByRole("listitem")).toHaveText([
      /Always allowed/,
      /Approved once/,
      /Level C · Refused/,
    ]);
  });
  await slide("And what undo cannot reverse, and the isolation in force", async () => {
    await part("Isolation").scrollIntoViewIfNeeded();
    await expect(part("What undo cannot reverse")).toContainText(outside.host);
    await expect(part("Isolation")).toContainText("bubblewrap");
  });

  const audit = await desktop.open("Audit");
  await slide("Audit has all of it", () => expect(audit).toContainText("Signed in"));
  await slide("Filter it, and export it", async () => {
    await audit.getByLabel("Kind").selectOption("Policy decisions");
    await audit.getByLabel("Search").fill("FORCE");
    await expect(audit.locator("summary")).toHaveCount(1);
    await audit.locator("summary").click();
    await expect(audit).toContainText("force_push");
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      audit.getByRole("link", { name: "Export as CSV" }).click(),
    ]);
    expect(readFileSync(await download.path(), "utf8")).toContain('"git push --force origin main","Level C"');
  });
});

test("level C is approved with a passkey, and the card waits out a lost connection", async ({
  context,
  desktop,
  model,
  slide,
  consoleErrors,
}) => {
  consoleErrors.allow(/ERR_INTERNET_DISCONNECTED|ERR_NETWORK_CHANGED/);
  // Each call makes at least three events.
  const counted = Array.from({ length: 34 }, (_, number) => String(number));
  await desktop.useModel(model);
  await model.script(
    shell("cat ~/.ssh/id_ed25519"),
    { calls: counted.flatMap((number) => shell(`echo ${number}`).calls), text: "Another way.", hold: true },
    shell("echo ZWNobyBkZWNvZGVk | base64 -d | sh"),
    { text: "Done." },
  );
  await desktop.reload();
  const runs = await desktop.prompt("Set it up");
  await expect(runs).toContainText("Another way.");
  await context.setOffline(true);
  await model.release();
  await expect
    .poll(async () => (await (await desktop.api("GET", "/approvals")).json()).items)
    .toHaveLength(1);
  await desktop.page.waitForTimeout(30_000);
  await context.setOffline(false);
  await slide("A hard stop is never asked about; a decoded payload is", async () => {
    await expect(runs).toContainText("It touches a credential store");
    await expect(desktop.card("base64")).toContainText("It runs code that it first decodes");
  });
  await desktop.button("Approve with passkey").click();
  await expect(runs.locator(".output")).toHaveText([/credential store/, ...counted, "decoded"]);
});

test("Sandboxes shows use and limits, edits rules, saves a snapshot, stops and destroys", async ({
  page,
  desktop,
  slide,
}) => {
  const terminal = await desktop.terminal();
  await desktop.type(
    "mkdir node_modules; echo installed > node_modules/a; touch ~/.npmrc; node -e 'net.createServer().listen(5173)' &",
  );
  await slide("A limit is explained when it is reached", async () => {
    await desktop.type("head -c 99M /dev/zero > big");
    await expect(page.locator(".toast")).toContainText("disk limit of 64 MiB");
  });
  await desktop.sh("rm -f big");
  await desktop.button("Dismiss").click();

  await slide("The banner lists the limits that are really enforced", async () => {
    await desktop.button("Sandboxed · bubblewrap").click();
    await expect(page.locator("#isolation")).toContainText("64 MiB");
  });
  await desktop.button("Open Sandboxes").click();
  const app = desktop.window("Sandboxes");
  await slide("Live use, ports and processes", async () => {
    await expect(app.getByRole("region", { name: "Ports" })).toContainText("5173");
    await expect(app.getByRole("region", { name: "Processes" })).toContainText("node -e");
  });

  await slide("The profile and the allowlist", async () => {
    await app.getByRole("tab", { name: "Rules" }).click();
    await app.getByLabel("Unattended").check();
    await app.getByLabel("npm").check();
    await app.getByLabel("GitHub", { exact: true }).check();
    for (const [host, verb] of [
      ["https://Docs.example.com/a", "Allow"],
      ["*.ads.example", "Deny"],
    ]) {
      await app.getByLabel("Host", { exact: true }).fill(host);
      await desktop.button(verb, app).click();
      await expect(app.getByLabel("Host", { exact: true })).toBeEmpty();
    }
    expect(await (await desktop.api("GET", `/workspaces/${desktop.id}/rules`)).json()).toMatchObject({
      profile: "unattended",
      presets: ["github", "npm"],
      allowed_hosts: ["docs.example.com"],
      denied_hosts: ["*.ads.example"],
    });
  });
  await slide("A snapshot leaves logins out", async () => {
    await app.getByRole("tab", { name: "Snapshots" }).click();
    await desktop.button("Save a snapshot", app).click();
    await desktop.answer("Save", "Installed");
    await app.getByText("left out").click();
    await expect(app).toContainText("~/.npmrc");
  });
  await slide("A stopped sandbox stays stopped until it is wanted", async () => {
    await app.getByRole("tab", { name: "Usage" }).click();
    await desktop.button("Stop", app).click();
    await desktop.answer("Stop");
    await expect(app).toContainText("It is stopped");
    await expect(await desktop.raise("Terminal")).toContainText("The sandbox is stopped");
  });
  await desktop.button("Start it", terminal).click();
  await expect(desktop.button("Stop", await desktop.raise("Sandboxes"))).toBeVisible();

  await app.getByRole("tab", { name: "Snapshots" }).click();
  await slide("Start a workspace from the snapshot", async () => {
    await desktop.button("New workspace", app).click();
    await expect(desktop.dialog.getByRole("combobox")).not.toHaveValue("");
  });
  await desktop.answer("Create");
  await expect(page.getByRole("heading", { name: "Installed" })).toBeVisible();
  await desktop.terminal();
  await desktop.type("cat node_modules/a");
  await expect(terminal).toContainText("installed");

  await desktop.open("Sandboxes");
  await app.getByRole("button", { name: /Tide tables/ }).click();
  await slide("Destroying asks first", () => desktop.button("Destroy", app).click());
  await desktop.answer("Destroy");
  await expect(app.locator(".entry")).toHaveText([/Installed/]);
});

test("a card says when its program has stopped waiting, and ends with its run", async ({
  desktop,
  outside,
  slide,
}) => {
  const command = `curl -fsS ${outside.url}/hello; until [ -e go ]; do sleep 0.1; done`;
  await desktop.api("POST", `/workspaces/${desktop.id}/runs`, { command });
  const card = desktop.card(outside.host);
  await expect(card).toContainText("the program waits for");
  await slide("After 20 seconds", () =>
    expect(card).toContainText("Your answer counts if this run tries again", { timeout: 40_000 }),
  );
  await desktop.write("go", "");
  await expect(card).toHaveCount(0);
});
