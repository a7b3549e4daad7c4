// Two servers behind a load balancer, two workers, a real PostgreSQL and a real nats-server.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { createServer, request as send } from "node:http";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { freePort, listen } from "./ports";
import { Server, started } from "./processes";

const NOBODY = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};

function postgresProgram(name) {
  const debian = "/usr/lib/postgresql";
  const all = existsSync(debian) ? readdirSync(debian).map((one) => join(debian, one, "bin", name)) : [];
  return all.findLast(existsSync) ?? name;
}

export class Fleet {
  folder = mkdtempSync(join(tmpdir(), "choir-fleet-"));
  servers = [];
  workers = {};
  /** How many requests each server has been given. */
  served = [0, 0];
  #turn = 0;

  async start() {
    chmodSync(this.folder, 0o755);
    if (NOBODY.uid) chownSync(this.folder, NOBODY.uid, NOBODY.gid);
    const [postgresPort, options] = [await freePort(), { cwd: this.folder, env: { LC_ALL: "C" }, ...NOBODY }];
    const made = "-D data --username=choir --auth=trust --no-sync --encoding=UTF8".split(" ");
    execFileSync(postgresProgram("initdb"), made, options);
    const flags = ["-D", "data", "-h", "127.0.0.1", "-k", "", "-p", postgresPort];
    this.postgres = await started(postgresProgram("postgres"), flags, "ready to accept", options);
    this.natsPort = await freePort();
    await this.startNats();

    this.balancer = createServer((request, reply) => this.#pass(request, reply));
    this.balancer.on("upgrade", (request, socket) => this.#upgrade(request, socket));
    this.origin = `http://localhost:${await listen(this.balancer)}`;
    for (const name of ["front-a", "front-b"]) {
      const server = new Server({
        CHOIR_DATABASE_URL: `postgres://choir@127.0.0.1:${postgresPort}/postgres`,
        CHOIR_NATS_URL: `nats://127.0.0.1:${this.natsPort}`,
        CHOIR_PUBLIC_URL: this.origin,
        CHOIR_NODE_NAME: name,
        CHOIR_NODE_TIMEOUT_SECONDS: "8",
      });
      this.servers.push(server);
      await server.start();
    }
    this.link = this.servers[1].link;
    for (const name of ["worker-a", "worker-b"]) {
      this.workers[name] = new Server({ CHOIR_NODE_NAME: name });
      await this.workers[name].work("--token", this.servers[0].cli("worker", "token"));
    }
  }

  async startNats() {
    const program = existsSync("/usr/sbin/nats-server") ? "/usr/sbin/nats-server" : "nats-server";
    const flags = ["-js", "-sd", this.folder, "-a", "127.0.0.1", "-p", this.natsPort];
    this.nats = await started(program, flags, "Server is ready");
  }

  get log() {
    return [...this.servers, ...Object.values(this.workers)].map((node) => node.log).join("\n---\n");
  }

  async remove() {
    this.balancer.close().closeAllConnections();
    for (const node of [...Object.values(this.workers), ...this.servers]) await node.remove();
    for (const child of [this.nats, this.postgres]) if (child.kill("SIGINT")) await once(child, "exit");
    rmSync(this.folder, { recursive: true });
  }

  /** Each request goes to the next server that takes a connection, so no session is sticky. */
  async #next() {
    for (let tries = 0; tries < this.servers.length; tries += 1) {
      const number = (this.#turn += 1) % this.servers.length;
      const socket = connect({ host: "127.0.0.1", port: this.servers[number].port, noDelay: true });
      if (await once(socket, "connect").catch(() => false)) {
        this.served[number] += 1;
        return socket;
      }
    }
  }

  async #pass(request, reply) {
    const [socket, { method, url: path, headers }] = [await this.#next(), request];
    if (!socket) return reply.destroy();
    const onward = send({ method, path, headers, createConnection: () => socket }, (answer) => {
      reply.writeHead(answer.statusCode, answer.rawHeaders).flushHeaders();
      answer.on("error", () => reply.destroy()).pipe(reply);
    });
    reply.on("close", () => socket.destroy());
    request.pipe(onward.on("error", () => reply.destroy()));
  }

  async #upgrade(request, browser) {
    browser.on("error", () => {});
    const server = await this.#next();
    if (!server) return browser.destroy();
    const headers = Object.entries(request.headers).map(([name, value]) => `${name}: ${value}\r\n`);
    server.write(`GET ${request.url} HTTP/1.1\r\n${headers.join("")}\r\n`);
    server.on("error", () => {}).on("close", () => browser.destroy());
    browser
      .on("close", () => server.destroy())
      .pipe(server)
      .pipe(browser);
  }
}
