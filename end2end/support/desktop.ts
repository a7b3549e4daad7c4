// The desktop, as a person finds things on it.
import { expect } from "@playwright/test";

import { MODEL_KEY } from "./processes";

export const USER = "admin";
export const PHONE = {
  viewport: { width: 390, height: 844 },
  screen: { width: 390, height: 844 },
  hasTouch: true,
  isMobile: true,
};

export class Desktop {
  constructor(page, server) {
    this.page = page;
    this.server = server;
  }

  button(name, within = this.page) {
    return within.getByRole("button", { name, exact: true });
  }

  window(app) {
    return this.page.locator(`.window[data-app="${app.toLowerCase()}"]`);
  }

  get dialog() {
    return this.page.locator("dialog[open]");
  }

  /** The approval card that shows this text. */
  card(text) {
    return this.page.locator(".approval", { hasText: text });
  }

  async ready() {
    await expect(this.page.locator(".desktop:not([inert]):not(:has(> [inert]))")).toBeVisible();
  }

  async reload() {
    await this.page.reload();
    await this.ready();
  }

  async join(link = this.server.link) {
    await this.page.goto(link);
    await this.button("Create a passkey").click();
    await this.ready();
  }

  async open(app) {
    await this.button("Launcher").click();
    await this.page
      .getByRole("dialog", { name: "Apps" })
      .getByRole("button", { name: new RegExp(`^${app}`) })
      .click();
    const window = this.window(app).last();
    await expect(window).toHaveClass(/front/);
    return window;
  }

  item(name) {
    return this.window("Files").getByTitle(name, { exact: true }).and(this.page.getByRole("option"));
  }

  /** Through the command palette. */
  async openFile(name) {
    await this.page.keyboard.press("Alt+Shift+K");
    await this.dialog.getByRole("combobox").fill(name);
    await this.dialog
      .getByRole("option")
      .filter({ hasText: name })
      .filter({ hasText: /File$/ })
      .first()
      .click();
    const window = this.page.locator(".window.front");
    await expect(window).toHaveAttribute("aria-label", new RegExp(`^${name}`));
    return this.page.locator(`.window[data-app="${await window.getAttribute("data-app")}"]`).last();
  }

  choose(label) {
    return this.page.getByRole("menuitem", { name: label, exact: true }).click();
  }

  async read(path) {
    return (await this.api("GET", `/workspaces/${this.id}/files/${encodeURIComponent(path)}`)).body();
  }

  async inAnotherTab() {
    const page = await this.page.context().newPage();
    const other = Object.assign(new Desktop(page, this.server), { id: this.id });
    await page.goto(this.server.origin);
    await other.ready();
    return other;
  }

  /** The same session in another browser. */
  async onAnotherDevice(browser, options = {}) {
    const context = await browser.newContext(options);
    await context.addCookies(await this.page.context().cookies());
    const other = Object.assign(new Desktop(await context.newPage(), this.server), { id: this.id });
    await other.page.goto(this.server.origin);
    await other.ready();
    return other;
  }

  async raise(app) {
    if (!(await this.window(app).getAttribute("class")).includes("front")) {
      await this.page
        .getByRole("navigation", { name: "Taskbar" })
        .getByRole("button", { name: new RegExp(`${app}$`) })
        .click();
    }
    return this.window(app);
  }

  async terminal() {
    const window = await this.open("Terminal");
    await expect(window).toContainText("/workspace $");
    return window;
  }

  async type(line) {
    await (await this.raise("Terminal")).locator(".terminal-screen:visible").click();
    await this.page.keyboard.type(`${line}\n`);
  }

  async prompt(text) {
    const field = this.page.getByRole("textbox", { name: "Prompt" });
    await field.fill(text);
    await field.press("Enter");
    return this.window("Runs");
  }

  /** In the thread that Runs shows. While the agent works, it steers. */
  async followUp(text) {
    const field = (await this.raise("Runs")).getByLabel("Follow-up");
    await field.fill(text);
    await field.press("Enter");
    await expect(field).toHaveValue("");
    return this.window("Runs");
  }

  /** Waits until the thread is at rest, and gives its status. */
  async finished(options = {}) {
    const status = this.window("Runs").getByRole("status");
    await expect(status).toHaveText(/^(?!\s*(Queued|Running|Waiting|Verifying))\s*\S/, options);
    return (await status.textContent()).trim();
  }

  /** Opens the thread's changes. */
  async diff() {
    const runs = await this.raise("Runs");
    await runs.getByRole("tab", { name: "Changes" }).click();
    return runs.getByRole("region", { name: "The thread’s changes" });
  }

  /** Undoes the whole thread. */
  async undo() {
    await this.button("Undo", await this.raise("Runs")).click();
    await this.answer("Undo");
    await expect(this.window("Runs").getByRole("status")).toHaveText(/undone/i);
  }

  async answer(action, name) {
    if (name !== undefined) await this.dialog.getByLabel("Name").fill(name);
    await this.button(action, this.dialog).click();
  }

  /** A terminal replaces its rows as it draws, so one can go between being found and being measured. */
  async pointAtText(text) {
    const found = this.window("Terminal").locator(".xterm-rows").getByText(text).last();
    let box;
    await expect.poll(async () => (box = await found.boundingBox())).not.toBeNull();
    await this.page.mouse.move(box.x + 12, box.y + box.height / 2, { steps: 3 });
  }

  async drag(handle, x, y) {
    const box = await handle.boundingBox();
    const from = [box.x + box.width / 2, box.y + box.height / 2];
    await this.page.mouse.move(...from);
    await this.page.mouse.down();
    await this.page.mouse.move(from[0] + x, from[1] + y, { steps: 4 });
    await this.page.mouse.up();
  }

  /** Calls the API with the page's own session. */
  async api(method, path, data) {
    const { origin } = this.server;
    const reply = await this.page.request.fetch(`${origin}/api/v1${path}`, {
      method,
      data,
      headers: { origin },
    });
    await expect(reply).toBeOK();
    return reply;
  }

  async sh(command) {
    const reply = await (
      await this.api("POST", `/workspaces/${this.id}/exec`, { command, mode: "shell" })
    ).json();
    expect(reply.exit_code, reply.stderr).toBe(0);
    return reply.stdout;
  }

  write(path, content) {
    return this.api("PUT", `/workspaces/${this.id}/files/${encodeURIComponent(path)}`, Buffer.from(content));
  }

  /** It is given prices, since a model on this machine would be free. */
  useModel(model) {
    return this.api("PUT", "/settings/model", {
      api: "anthropic",
      url: model.url,
      model: "scripted",
      key: MODEL_KEY,
      input_price: 3,
      output_price: 15,
    });
  }
}
