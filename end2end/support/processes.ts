// The real binary, and the scripted model server.
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, chownSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

export const MODEL_KEY = "sk-test-77c1d0e9";

export const GIT_TOKEN = "git-token-5e21b7";
// What this machine needs to reach the npm registry, and to find its tools.
const INHERITED = ["PATH", "HOME", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "https_proxy", "HTTPS_PROXY"];

// Root can have the server run as another user.
const UID = Number(process.env.E2E_UID);
const AS_USER = UID ? { uid: UID, gid: UID, cwd: "/" } : {};

async function firstLines(child, count) {
  const lines = [];
  for await (const line of createInterface(child.stdout)) {
    if (lines.push(line) === count) return lines;
  }
  throw new Error(`${child.spawnfile} ended before it was ready`);
}

/** Gives the child once its standard error has matched `sign`. */
export function started(program, flags, sign, options = {}) {
  const child = spawn(program, flags, options);
  let said = "";
  return new Promise((resolve, reject) => {
    child.stderr.on("data", (text) => (said += text).match(sign) && resolve(child));
    child.on("error", reject).on("exit", () => reject(new Error(`${program} ended: ${said}`)));
  });
}

export class Server {
  folder = mkdtempSync(join(tmpdir(), "choir-"));
  port = 0;
  log = "";
  binary = process.env.E2E_BINARY;

  constructor(settings) {
    if (!process.env.E2E_BINARY) throw new Error("Set E2E_BINARY to a choir binary, or use scripts/test.");
    chmodSync(this.folder, 0o755);
    const inherited = Object.entries(process.env).filter(([name]) => INHERITED.includes(name));
    this.env = { ...Object.fromEntries(inherited), CHOIR_DATA: join(this.folder, "data"), ...settings };
    if (UID) chownSync((this.env.HOME = this.folder), UID, UID);
  }

  get origin() {
    return this.env.CHOIR_PUBLIC_URL ?? `http://localhost:${this.port}`;
  }

  async start() {
    const lines = await this.#launch(["serve", "--listen", `127.0.0.1:${this.port}`], 3);
    [this.port, this.link] = [lines[0].match(/:(\d+)\.$/)[1], lines[2]];
  }

  /** As a worker. */
  work(...flags) {
    return this.#launch(["worker", ...flags], 1);
  }

  #launch(words, lines) {
    this.child = spawn(this.binary, words, { env: this.env, ...AS_USER });
    this.child.stderr.on("data", (text) => (this.log += text));
    return firstLines(this.child, lines);
  }

  async stop(signal = "SIGTERM") {
    if (this.child.kill(signal)) await once(this.child, "exit");
  }

  /** A build is known by its name, so a copy of the binary with another name in it is another build. */
  async becomeBuild(old, next) {
    const bytes = readFileSync(this.binary);
    for (let at = bytes.indexOf(old); at >= 0; at = bytes.indexOf(old, at)) bytes.write(next, at);
    await this.stop();
    this.binary = join(this.folder, next);
    writeFileSync(this.binary, bytes, { mode: 0o755 });
    await this.start();
  }

  async remove() {
    await this.stop();
    this.sprites?.child.kill();
    this.registry?.child.stdin.end();
    rmSync(this.folder, { recursive: true });
  }

  /** The last line that the command prints. */
  cli(...words) {
    return execFileSync(this.binary, words, { env: this.env, ...AS_USER, encoding: "utf8" })
      .trim()
      .split("\n")
      .at(-1);
  }

  /** For one that takes a while, during which this process must go on. */
  command(...words) {
    return promisify(execFile)(this.binary, words, { env: this.env, ...AS_USER });
  }

  linkFolder(folder, user) {
    if (process.getuid() === 0) execFileSync("chown", ["-R", UID ? `${UID}:${UID}` : "4321:4321", folder]);
    return this.cli("workspace", "link", folder, "--user", user);
  }
}

/** A web and git server outside the sandbox. */
export class Outside {
  async start(folder) {
    const script = join(import.meta.dirname, "../../tests/stand-ins/outside-server.mjs");
    this.child = spawn(process.execPath, [script, join(folder, "outside"), GIT_TOKEN]);
    [this.url] = await firstLines(this.child, 1);
    this.host = new URL(this.url).host;
  }

  /** Starts the server again, with every outside service set up. */
  async serve(server) {
    await server.stop();
    Object.assign(server.env, await this.ask("/services/settings"));
    await server.start();
  }

  async ask(path, body = {}) {
    return (await fetch(this.url + path, { method: "POST", body: JSON.stringify(body) })).json();
  }

  /** The newest message that a service took, or else nothing. */
  async lastOn(service) {
    return (await this.ask("/services/sent")).findLast((one) => one.service === service)?.text ?? "";
  }

  /** Gives its URL. */
  async publish(path, content, headers = {}) {
    const page = { path, headers, body: Buffer.from(content).toString("base64"), encoding: "base64" };
    await fetch(`${this.url}/pages`, { method: "POST", body: JSON.stringify(page) });
    return this.url + path;
  }

  async repository(name, files) {
    await fetch(`${this.url}/repositories`, { method: "POST", body: JSON.stringify({ name, files }) });
    return `${this.url}/${name}.git`;
  }
}

export class Sprites {
  /** Starts the server again, with an account at this stand-in. */
  async serve(server) {
    const script = join(import.meta.dirname, "../../tests/stand-ins/sprites-server.mjs");
    this.child = spawn(process.execPath, [script, server.folder, "sprites-token"]);
    const [url] = await firstLines(this.child, 1);
    await server.stop();
    Object.assign(server.env, { CHOIR_SPRITES_URL: url, CHOIR_SPRITES_TOKEN: "sprites-token" });
    server.sprites = this;
    await server.start();
  }
}

export class ModelServer {
  async start() {
    const script = join(import.meta.dirname, "../../tests/stand-ins/model-server.mjs");
    this.child = spawn(process.execPath, [script, MODEL_KEY]);
    [this.url] = await firstLines(this.child, 1);
  }

  script(...replies) {
    return fetch(`${this.url}/script`, { method: "POST", body: JSON.stringify({ replies }) });
  }

  setAsidesApart() {
    return fetch(`${this.url}/script`, {
      method: "POST",
      body: JSON.stringify({ replies: [], asides: true }),
    });
  }

  async requests() {
    return (await fetch(`${this.url}/requests`)).json();
  }

  release() {
    return fetch(`${this.url}/release`, { method: "POST" });
  }
}

/** A real OCI registry, with a few small images. */
export class Registry {
  /** Starts the server again, with the registry on its network. */
  async serve(server) {
    const script = join(import.meta.dirname, "../../tests/stand-ins/registry.mjs");
    this.child = spawn(process.execPath, [script, join(server.folder, "registry")]);
    [this.host] = await firstLines(this.child, 1);
    await server.stop();
    server.env.CHOIR_PRIVATE_HOSTS = this.host;
    server.registry = this;
    await server.start();
  }
}
