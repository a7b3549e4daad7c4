// Stands in for sprites.dev, as its documentation and its Go client describe it. A sprite is a folder,
// and its programs really run, under bubblewrap, with that folder as /home/sprite.
// Usage: node sprites-server.mjs FOLDER TOKEN. It prints its URL.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { dirname, join, posix } from "node:path";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";

import { WebSocketServer, createWebSocketStream } from "ws";

const [top, token] = process.argv.slice(2);
const HOME = "/home/sprite";
const user = process.getuid() === 0 ? { uid: 4321, gid: 4321 } : {};
const sprites = new Map();
// What a test can change: the most sprites, and the failures to come.
const moods = { most: 10, rateLimits: 0, checkpointErrors: 0, dropsPolicy: false };

const answer = (reply, status, body, headers = {}) =>
  reply
    .writeHead(status, { "content-type": "application/json", ...headers })
    .end(body && JSON.stringify(body));
const own = (path) => user.uid && execFileSync("chown", ["-hR", `${user.uid}:${user.gid}`, path]);
const info = ({ name, status, urlSettings }) => ({ id: name, name, status, url_settings: urlSettings });

async function endPrograms(sprite) {
  for (const socket of sprite.sockets) socket.terminate();
  await Promise.all([...sprite.programs].map((child) => (child.kill("SIGKILL"), once(child, "close"))));
  sprite.tasks.clear();
  sprite.status = "cold";
}

function create({ name, url_settings: urlSettings }, reply) {
  if (!/^[a-z0-9-]{1,63}$/.test(name) || sprites.has(name))
    return answer(reply, 400, { error: "invalid_name" });
  if (moods.rateLimits-- > 0) {
    const body = { error: "sprite_creation_rate_limited", message: "Too fast", retry_after_seconds: 1 };
    return answer(reply, 429, body, { "retry-after": "1" });
  }
  if (sprites.size >= moods.most) {
    const body = {
      error: "concurrent_sprite_limit_exceeded",
      message: "Too many sprites",
      limit: moods.most,
    };
    return answer(reply, 429, body);
  }
  const folder = join(top, name);
  const sprite = {
    name,
    urlSettings,
    folder,
    home: join(folder, "home"),
    status: "cold",
    rules: [],
    uploads: 0,
  };
  Object.assign(sprite, { checkpoints: [], programs: new Set(), sockets: new Set(), tasks: new Set() });
  fs.mkdirSync(sprite.home, { recursive: true });
  sprite.inner = createServer((request, inner) => {
    const task = request.url.match(/^\/v1\/tasks\/([\w-]+)$/)?.[1];
    if (task) sprite.tasks[request.method === "DELETE" ? "delete" : "add"](task);
    answer(inner, task ? 200 : 404, {});
  }).listen(join(folder, "api.sock"));
  own(folder);
  sprites.set(name, sprite);
  answer(reply, 201, info(sprite));
}

async function files(sprite, action, query, request, reply) {
  const inside = posix.resolve(query.get("workingDir") ?? HOME, query.get("path"));
  if (!inside.startsWith(`${HOME}/`)) return answer(reply, 403, { error: "permission denied", path: inside });
  const path = sprite.home + inside.slice(HOME.length);
  if (action === "PUT write") {
    if (query.get("mkdirParents") === "true") fs.mkdirSync(dirname(path), { recursive: true });
    await pipeline(request, fs.createWriteStream(path, { mode: parseInt(query.get("mode") ?? "644", 8) }));
    own(sprite.home);
    sprite.uploads += 1;
    return answer(reply, 200, { path: inside });
  }
  if (!fs.existsSync(path)) return answer(reply, 404, { error: "not found", code: "ENOENT", path: inside });
  if (action === "GET read") return pipeline(fs.createReadStream(path), reply);
  fs.rmSync(path, { recursive: query.get("recursive") === "true" });
  answer(reply, 200, { deleted: [inside] });
}

/** Progress comes line by line, and so does a failure, inside a 200. */
async function progress(reply, work) {
  reply
    .writeHead(200, { "content-type": "application/x-ndjson" })
    .write('{"type":"info","data":"Working"}\n');
  if (moods.checkpointErrors-- > 0) return reply.end('{"type":"error","error":"storage is unavailable"}\n');
  await work();
  reply.end('{"type":"complete","data":"Done"}\n');
}

async function call(sprite, action, query, request, reply) {
  const saved = (id) => join(sprite.folder, id);
  const restored = sprite.checkpoints.find(({ id }) => action === `POST checkpoints/${id}/restore`);
  if (action.includes(" fs/")) return files(sprite, action.replace("fs/", ""), query, request, reply);
  const body = JSON.parse((await text(request)) || "{}");
  if (action === "GET ") return answer(reply, 200, info(sprite));
  if (action === "GET policy/network") return answer(reply, 200, { rules: sprite.rules });
  if (action === "GET checkpoints") return answer(reply, 200, sprite.checkpoints);
  if (action === "POST policy/network") {
    const isRule = (rule) =>
      rule.include === "defaults" || (rule.domain && ["allow", "deny"].includes(rule.action));
    if (!body.rules?.every(isRule)) return answer(reply, 400, { error: "invalid policy" });
    sprite.rules = moods.dropsPolicy ? [] : body.rules;
    return answer(reply, 204);
  }
  if (action === "POST checkpoint") {
    return progress(reply, () => {
      const id = `v${sprite.checkpoints.length}`;
      execFileSync("cp", ["-a", sprite.home, saved(id)]);
      sprite.checkpoints.push({ id, create_time: new Date().toISOString(), comment: body.comment });
    });
  }
  if (restored) {
    const restart = async () => {
      await endPrograms(sprite);
      fs.rmSync(sprite.home, { recursive: true });
      execFileSync("cp", ["-a", saved(restored.id), sprite.home]);
    };
    // The answer comes first.
    return progress(reply, () => setTimeout(restart, 1000));
  }
  if (action !== "DELETE ") return answer(reply, 404, { error: "not found" });
  sprites.delete(sprite.name);
  await endPrograms(sprite);
  sprite.inner.close();
  fs.rmSync(sprite.folder, { recursive: true, maxRetries: 10 });
  answer(reply, 204);
}

function exec(sprite, query, socket) {
  const system = ["/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64"].flatMap((path) =>
    fs.lstatSync(path).isSymbolicLink()
      ? ["--symlink", fs.readlinkSync(path), path]
      : ["--ro-bind", path, path],
  );
  const binds = ["--bind", sprite.home, HOME, "--bind", join(sprite.folder, "api.sock"), "/.sprite/api.sock"];
  // A sprite's user holds ambient capabilities.
  binds.push("--cap-add", "CAP_SETFCAP", "--cap-add", "CAP_NET_RAW");
  const rest = "--unshare-pid --die-with-parent --proc /proc --dev /dev --tmpfs /tmp --chdir".split(" ");
  const env = { HOME, PATH: "/usr/bin:/bin" };
  const child = spawn("bwrap", [...system, ...binds, ...rest, HOME, ...query.getAll("cmd")], {
    env,
    ...user,
  });
  sprite.programs.add(child);
  socket.send(JSON.stringify({ type: "session_info", session_id: child.pid, tty: false }));
  const frame = (kind) => (bytes) => socket.send(Buffer.concat([Buffer.of(kind), bytes]));
  child.stdout.on("data", frame(1));
  child.stderr.on("data", frame(2));
  child.stdin.on("error", () => {});
  socket.on("message", (bytes) => {
    if (query.get("stdin") !== "true" || bytes[0] === 4) child.stdin.end();
    else if (bytes[0] === 0) child.stdin.write(bytes.subarray(1));
  });
  socket.on("close", () => setTimeout(() => child.kill("SIGKILL"), 10_000));
  child.on("close", (code) => {
    sprite.programs.delete(child);
    frame(3)(Buffer.of(code ?? 137));
    socket.close();
  });
}

function proxy(socket) {
  socket.once("message", (first) => {
    const { host, port } = JSON.parse(first);
    if (!["localhost", "127.0.0.1"].includes(host)) return socket.close();
    const target = connect({ host: "127.0.0.1", port, noDelay: true }, () => {
      socket.send(JSON.stringify({ status: "connected", target: `${host}:${port}` }));
      const stream = createWebSocketStream(socket);
      stream
        .on("error", () => target.destroy())
        .pipe(target)
        .pipe(stream);
    });
    target.on("error", () => socket.terminate());
    socket.on("close", () => target.destroy());
  });
}

function route(request) {
  const { pathname, searchParams: query } = new URL(request.url, "http://localhost");
  const [name, ...rest] = pathname.replace(/^\/v1\/sprites\/?/, "").split("/");
  const isKnown = request.headers.authorization === `Bearer ${token}`;
  return { isKnown, name, sprite: sprites.get(name), action: `${request.method} ${rest.join("/")}`, query };
}

/** For the tests: changes its moods, lets every sprite fall asleep, and says how each is. */
async function control(request, reply) {
  const { sleep, ...changes } = JSON.parse(await text(request));
  Object.assign(moods, changes);
  if (sleep) await Promise.all([...sprites.values()].map(endPrograms));
  const state = (one) => ({ ...info(one), rules: one.rules, uploads: one.uploads, tasks: one.tasks.size });
  answer(reply, 200, [...sprites.values()].map(state));
}

const server = createServer(async (request, reply) => {
  if (request.url === "/control") return control(request, reply);
  const { isKnown, name, sprite, action, query } = route(request);
  if (!isKnown) return reply.writeHead(401).end("unauthorized");
  if (sprite) return call(sprite, action, query, request, reply).catch(() => reply.destroy());
  if (name) return answer(reply, 404, { error: "sprite not found" });
  if (request.method === "POST") return create(JSON.parse(await text(request)), reply);
  answer(reply, 200, { sprites: [...sprites.values()].map(info), has_more: false });
});
const sockets = new WebSocketServer({ noServer: true });
server.on("upgrade", (request, connection, head) => {
  const { isKnown, sprite, action, query } = route(request);
  if (!isKnown || !sprite)
    return connection.end(`HTTP/1.1 ${isKnown ? 404 : 401} No\r\ncontent-length: 0\r\n\r\n`);
  sockets.handleUpgrade(request, connection, head, (socket) => {
    sprite.status = "running";
    sprite.sockets.add(socket);
    socket.on("error", () => {}).on("close", () => sprite.sockets.delete(socket));
    if (action === "GET exec") exec(sprite, query, socket);
    else proxy(socket);
  });
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
