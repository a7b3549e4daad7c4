// Stands in for the world outside a sandbox: a web site, a git host, two registries, a push
// service and an upstream proxy, at 127.0.0.2. Git is served by `git http-backend`, and a
// repository whose name starts with "private" wants the token.
//
//   POST /repositories   {name, files} makes a repository with one commit
//   POST /pages          {path, status?, headers?, body?, encoding?} publishes a page
//   POST /subscriptions  {server_key, statuses?} gives a browser's push subscription
//   GET  /pushes         every message pushed so far, decrypted
//   GET  /requests       every other request so far, as {line, headers}
//   GET  /hello          a greeting
//   GET  /echo           the request's authorization, in a header and in the body
//   GET  /endless        a reply that never ends
//   GET  /flood          4 MB at once
//
// It is also GitHub, Resend, Telegram and WhatsApp: see services.mjs. A push to a repository whose
// name has an owner wants the token, or the bot's.
//
// Its arguments are a folder and the token. It prints its http, https and smtp URLs, leaves its key and
// certificate in FOLDER/site.pem, and ends when its standard input closes.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { connect } from "node:net";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream";
import { buffer, json } from "node:stream/consumers";

import { BOT_TOKEN, newNames } from "./github.mjs";
import { serveService, smtp } from "./services.mjs";
import { pushes, receive, subscribe } from "./push-service.mjs";

const ADDRESS = "127.0.0.2";
const SECURE_NAMES = ["one.example", "two.example", "proxy.golang.org", "storage.googleapis.com"];
const PAGES = {
  "/hello": ["text/plain", "hello from outside\n"],
  "/flood": ["text/plain", Buffer.alloc(4e6, "x")],
  "/-/ping": ["application/json", "{}"],
  "/simple/sample/": ["text/html", '<a href="/sample-1.2.tar.gz">sample-1.2.tar.gz</a>'],
};
const [folder, token] = process.argv.slice(2);
const requests = [];
const published = new Map();

function servePublished(request, response, { status = 200, headers, body = "", encoding }) {
  const bytes = Buffer.from(body, encoding);
  const from = request.headers.range?.match(/^bytes=(\d+)-$/)?.[1];
  if (from === undefined) return response.writeHead(status, headers).end(bytes);
  const range = { "content-range": `bytes ${from}-${bytes.length - 1}/${bytes.length}` };
  return response.writeHead(206, { ...headers, ...range }).end(bytes.subarray(Number(from)));
}

function makeRepository({ name, files }) {
  const work = join(folder, name);
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(work, path)), { recursive: true });
    writeFileSync(join(work, path), content);
  }
  const git = (...words) =>
    execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...words], {
      cwd: work,
      stdio: "pipe",
    });
  git("init", "--initial-branch=main");
  git("add", ".");
  git("commit", "--message=First");
  git("clone", "--bare", ".", `${work}.git`);
}

async function serveGit(request, response, { pathname, search }) {
  const login = Buffer.from(request.headers.authorization?.slice("Basic ".length) ?? "", "base64").toString();
  const isGithub = /^\/[^/.]+\/[^/]+\.git\//.test(pathname);
  const isGithubPush = isGithub && (pathname + search).includes("receive-pack");
  const isKnown = login.endsWith(`:${token}`) || (isGithub && login.endsWith(`:${BOT_TOKEN}`));
  if ((isGithubPush || pathname.startsWith("/private")) && !isKnown) {
    return response
      .writeHead(401, { "www-authenticate": "Basic", "content-type": "text/plain" })
      .end(`Bad login ${login}`);
  }
  const name = pathname.slice(1).split(".git/")[0];
  if (newNames.has(name))
    return response.writeHead(301, { location: pathname.replace(name, newNames.get(name)) + search }).end();
  if (isGithubPush && name.includes("readonly"))
    return response.writeHead(403).end("Write access to repository not granted.");
  const backend = spawn("git", ["http-backend"], {
    env: {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: folder,
      GIT_HTTP_EXPORT_ALL: "1",
      GIT_PROTOCOL: request.headers["git-protocol"],
      PATH_INFO: pathname,
      QUERY_STRING: search.slice(1),
      REMOTE_USER: "test",
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers["content-type"],
      HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
    },
  });
  request.pipe(backend.stdin).on("error", () => {});
  const output = await buffer(backend.stdout);
  const end = output.indexOf("\r\n\r\n");
  const lines = output.subarray(0, end).toString().split("\r\n");
  const { Status = "200", ...headers } = Object.fromEntries(lines.map((line) => line.split(": ")));
  return response.writeHead(parseInt(Status), headers).end(output.subarray(end + 4));
}

async function serve(request, response) {
  const url = new URL(request.url, "http://outside");
  if (await serveService(request, response, url, folder)) return undefined;
  if (url.pathname === "/requests") return response.end(JSON.stringify(requests));
  if (url.pathname === "/repositories") return response.end(makeRepository(await json(request)));
  if (url.pathname === "/pages")
    return json(request).then((page) => published.set(page.path, page) && response.end());
  if (url.pathname === "/pushes") return response.end(JSON.stringify(pushes));
  if (url.pathname === "/subscriptions")
    return response.end(JSON.stringify(subscribe(`https://${ADDRESS}:${securePort}`, await json(request))));
  requests.push({ line: `${request.method} ${request.url}`, headers: request.headers });
  if (published.has(url.pathname)) return servePublished(request, response, published.get(url.pathname));
  if (url.pathname.startsWith("/push/"))
    return response
      .writeHead(receive(url.pathname.split("/")[2], request.headers, await buffer(request)))
      .end();
  if (url.pathname.includes(".git/")) return serveGit(request, response, url);
  const { authorization = "" } = request.headers;
  if (url.pathname === "/echo")
    return response.writeHead(200, { "x-heard": authorization }).end(authorization);
  if (url.pathname === "/endless") return response.write("begun\n");
  const [kind, body] = PAGES[url.pathname] ?? [];
  return response.writeHead(kind ? 200 : 404, { "content-type": kind ?? "text/plain" }).end(body);
}

mkdirSync(folder, { recursive: true });
const site = join(folder, "site.pem");
// Through a proxy, npm checks the certificate of a bare address against "localhost".
const certify = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=outside -addext subjectAltName=IP:${ADDRESS},DNS:localhost,DNS:${SECURE_NAMES.join(",DNS:")} -addext basicConstraints=critical,CA:FALSE`;
execFileSync("openssl", [...certify.split(" "), "-keyout", site, "-out", site], { stdio: "pipe" });
const servers = [
  http.createServer(serve),
  https.createServer({ key: readFileSync(site), cert: readFileSync(site) }, serve),
  smtp,
];
await Promise.all(servers.map((server) => once(server.listen(0, ADDRESS), "listening")));
const [plainPort, securePort, mailPort] = servers.map((server) => server.address().port);

// As a proxy, it answers for every host itself.
servers[0].on("connect", (request, socket) => {
  requests.push({ line: `CONNECT ${request.url}`, headers: request.headers });
  socket.write("HTTP/1.1 200 OK\r\n\r\n");
  const port = SECURE_NAMES.includes(request.url.split(":")[0]) ? securePort : plainPort;
  pipeline(socket, connect(port, ADDRESS), socket, () => {});
});
console.log(
  `http://${ADDRESS}:${plainPort}\nhttps://${ADDRESS}:${securePort}\nsmtp://${ADDRESS}:${mailPort}`,
);
process.stdin.on("end", () => process.exit()).resume();
