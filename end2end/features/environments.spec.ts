import { PHONE } from "../support/desktop";
import { LOST_CONNECTION, expect, test } from "../support/fixtures";
import { Registry } from "../support/processes";

test.use({ inDarkToo: false });

const write = (content) => ({ calls: [{ name: "write", arguments: { path: "choir.toml", content } }] });

test("a clone's devcontainer is offered, built and used, and the agent proposes a service", async ({
  desktop,
  server,
  outside,
  model,
  slide,
  browser,
  consoleErrors,
}) => {
  const [registry, app, runs] = [new Registry(), desktop.window("Environment"), desktop.window("Runs")];
  consoleErrors.allow(LOST_CONNECTION);
  await registry.serve(server);
  await desktop.useModel(model);
  await slide("The top bar offers what a new clone declares", async () => {
    const devcontainer = `{ // For the editor
      "image": "${registry.host}/musl:1", "features": { "ghcr.io/devcontainers/features/go:1": {} },
      "containerEnv": { "HARBOUR": "Brest" }, "postCreateCommand": "libc > built.txt" }`;
    const clone_url = await outside.repository("tides", { ".devcontainer/devcontainer.json": devcontainer });
    const old = desktop.id;
    desktop.id = (await (await desktop.api("POST", "/workspaces", { name: "Tides", clone_url })).json()).id;
    await desktop.api("DELETE", `/workspaces/${old}`);
    await desktop.reload();
    await desktop.button("Apply the environment").click();
    await expect(app).toContainText("are not installed: ghcr.io/devcontainers/features/go:1");
  });
  await slide("The build is a run, and asks before it reaches the registry", async () => {
    await desktop.button("Apply", app).click();
    await expect(runs).toContainText("1 of 1: Pull");
    await expect(desktop.button("Building the environment")).toBeVisible();
    await expect(desktop.button("Always")).toBeVisible();
  });
  await slide("It ends with the set-up", async () => {
    await desktop.button("Always").click();
    expect(await desktop.finished()).toBe("Succeeded");
    await expect(runs).toContainText("Layer 2 of 2");
    await expect(desktop.button("Building the environment")).toBeHidden();
  });
  await slide("Terminal is in the image, which has musl and no bash", async () => {
    const terminal = await desktop.terminal();
    await desktop.type("echo $(cat built.txt) in $HARBOUR");
    await expect(terminal).toContainText("musl runs in Brest");
  });
  await slide("The agent proposes a service", async () => {
    const service = '[services.web]\ncommand = "echo Serving the tides; httpd -f -p 3000"\nport = 3000\n';
    await model.script(write(service), { text: "I declared the web server. Please apply it." });
    await desktop.prompt("Serve the tides");
    await expect(runs.locator(".environment-card ins")).toHaveText([/web: echo Serving/]);
  });
  await slide("One click applies it, and Environment shows its state and its log", async () => {
    await desktop.button("Apply", runs).click();
    await expect(runs).toContainText("The environment is ready. Send a follow-up");
    await desktop.raise("Environment");
    await expect(app.getByRole("region", { name: "Declaration" })).toContainText("In use");
    await app.locator(".service summary").click();
    await expect(app.locator(".service")).toContainText(/Ready[\s\S]*Serving the tides/);
    await expect(desktop.window("Terminal")).toContainText("musl runs in Brest");
  });
  await slide("Storage lists what was built", async () => {
    await desktop.button("Storage", await desktop.open("History")).click();
    await expect(desktop.dialog.getByRole("listitem")).toContainText([/musl:1.*In use/]);
  });
  const phone = await desktop.onAnotherDevice(browser, PHONE);
  await slide(
    "On a phone",
    async () => expect(await phone.open("Environment")).toContainText("Ready"),
    phone.page,
  );
  await phone.page.context().close();
});

test("with nothing declared the agent is asked, and a failed build says why", async ({
  desktop,
  model,
  slide,
}) => {
  const [app, runs] = [desktop.window("Environment"), desktop.window("Runs")];
  await desktop.useModel(model);
  await slide("Nothing is declared", async () => {
    await expect(await desktop.open("Environment")).toContainText("No environment is declared");
  });
  await slide("The agent writes a declaration, and the thread offers the hosts that it needs", async () => {
    await model.script(write('[environment]\nsetup = "npm run missing"\n'), { text: "Here it is." });
    await desktop.button("Have the agent write it").click();
    await expect(runs.getByLabel("Allow npm")).toBeChecked();
  });
  await slide("The build fails", async () => {
    await desktop.button("Apply", runs).click();
    await desktop.button("The environment failed").click();
    await expect(app.getByRole("alert")).toContainText("The set-up failed");
    expect((await (await desktop.api("GET", `/workspaces/${desktop.id}/rules`)).json()).presets).toEqual([
      "npm",
    ]);
  });
});

test("a secret, a variable, a sign-in and a personal set-up are entered in the desktop", async ({
  desktop,
  outside,
  slide,
}) => {
  const app = await desktop.open("Environment");
  await slide("A secret shows its hosts, and never its value", async () => {
    await app.getByRole("tab", { name: "Variables and secrets" }).click();
    await app.getByLabel("Name").fill("API_KEY");
    await app.getByLabel("Value").fill("sk-live-51d0");
    await app.getByLabel("Hosts").fill(`api.example.com, ${outside.url}`);
    await desktop.button("Save", app).click();
    await expect(app.getByRole("listitem")).toHaveText([/API_KEY\s*A secret for api.example.com, 127/]);
    await app.getByRole("radio", { name: "Variable" }).check();
    await app.getByLabel("Name").fill("HARBOUR");
    await app.getByLabel("Value").fill("Brest");
    await app.getByLabel("For all my workspaces").check();
    await desktop.button("Save", app).click();
    await expect(app.getByRole("listitem").first()).toHaveText(/HARBOUR\s*Brest\s*All workspaces/);
    expect(await desktop.sh("echo $HARBOUR $API_KEY")).toMatch(/^Brest choir-placeholder-/);
  });
  await slide("A sign-in is shared from the workspace where it was made", async () => {
    await desktop.sh("mkdir ~/.codex; echo {} > ~/.codex/auth.json");
    await app.getByRole("tab", { name: "Sign-ins" }).click();
    await desktop.button("Share", app.getByRole("listitem", { name: "Codex" })).click();
    await expect(app).toContainText("Shared by Tide tables");
  });
  await slide("The receipt says where a secret went", async () => {
    await desktop.api("PUT", `/workspaces/${desktop.id}/rules`, { allowed_hosts: [outside.host] });
    const runs = await desktop.prompt(`$ curl -fs -H "Authorization: $API_KEY" ${outside.url}/echo`);
    expect(await desktop.finished()).toBe("Succeeded");
    await expect(runs).toContainText("************");
    await runs.getByRole("tab", { name: "Receipt" }).click();
    await expect(runs.getByRole("region", { name: "Secrets" })).toContainText(`Sent to ${outside.host}`);
  });
  await slide("Personal set-up", async () => {
    const settings = await desktop.open("Settings");
    await settings.getByRole("tab", { name: "Personal" }).click();
    await settings.getByLabel("Name, for git").fill("Tide Keeper");
    await desktop.button("Use this device’s").click();
    await expect(settings.getByLabel("Time zone")).not.toHaveValue("");
    await desktop.button("Add a dotfile").click();
    await settings.getByLabel("Content").fill("alias ll='ls -l'");
    await desktop.button("Save", settings).click();
    await expect(desktop.page.getByText("Saved.")).toBeVisible();
    expect(await desktop.sh("git config user.name; cat ~/.bashrc")).toBe("Tide Keeper\nalias ll='ls -l'");
  });
});
