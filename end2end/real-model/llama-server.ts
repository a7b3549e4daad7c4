// llama.cpp's server on REAL_MODEL_FILE, behind a relay that changes nothing and notes each exchange.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";

export interface Exchange {
  method?: string;
  path?: string;
  request: string;
  /** Absent until the reply begins. */
  status?: number;
  reply: string;
}

const FLAGS = [
  // The model's own template has its way of calling tools.
  "--jinja",
  "--ctx-size 16384 --parallel 1",
  // Choir sends no temperature, and the server's own is high for so small a model.
  "--temp 0.3",
  // conda-forge's build has no AVX, and writes three times as fast with these.
  "--flash-attn off --cache-type-k f32 --cache-type-v f32",
].flatMap((flags) => flags.split(" "));

export class LlamaServer {
  exchanges: Exchange[] = [];
  private relay = createServer((incoming, outgoing) => this.pass(incoming, outgoing));

  private constructor(
    readonly model: string,
    private child: ChildProcess,
    private folder: string,
  ) {}

  static async start() {
    const file = process.env.REAL_MODEL_FILE;
    if (!file) throw new Error("REAL_MODEL_FILE is not set. Use scripts/release-check or scripts/bench.");
    const [model, folder] = [basename(file, ".gguf"), mkdtempSync(join(tmpdir(), "choir-llama-"))];
    const flags = ["--model", file, "--alias", model, "--host", join(folder, "llama.sock"), ...FLAGS];
    const child = spawn("llama-server", flags, { stdio: ["ignore", "ignore", "pipe"] });
    await new Promise((ready, failed) => {
      let log = "";
      child.stderr.on(
        "data",
        (text) => (log = (log + text).slice(-8000)).includes("is listening") && ready(0),
      );
      child.on("error", failed).on("close", () => failed(new Error(`llama-server ended: ${log}`)));
    });
    const server = new LlamaServer(model, child, folder);
    await once(server.relay.listen(0, "127.0.0.1"), "listening");
    return server;
  }

  urlFor(api: string) {
    const { port } = this.relay.address() as AddressInfo;
    return `http://127.0.0.1:${port}${api === "anthropic" ? "" : "/v1"}`;
  }

  /** Choir finds out what a server is by asking for routes that it may lack, so a 404 to a GET is none. */
  refusals() {
    return this.exchanges.filter(
      ({ method, status = 0 }) => status >= 400 && status < 500 && !(method === "GET" && status === 404),
    );
  }

  async stop() {
    this.relay.close().closeAllConnections();
    if (this.child.kill("SIGKILL")) await once(this.child, "exit");
    rmSync(this.folder, { recursive: true });
  }

  private pass(incoming: IncomingMessage, outgoing: ServerResponse) {
    const { method, url: path, headers } = incoming;
    const exchange: Exchange = { method, path, request: "", reply: "" };
    this.exchanges.push(exchange);
    const socketPath = join(this.folder, "llama.sock");
    const onward = request({ socketPath, method, path, headers, agent: false }, (reply) => {
      exchange.status = reply.statusCode;
      reply.on("data", (bytes) => (exchange.reply += bytes)).on("error", () => outgoing.destroy());
      reply.pipe(outgoing.writeHead(reply.statusCode ?? 502, reply.headers));
    });
    onward.on("error", () => outgoing.destroy());
    // The model goes on writing until its connection closes.
    outgoing.on("close", () => onward.destroy());
    incoming.on("data", (bytes) => (exchange.request += bytes)).pipe(onward);
  }
}
