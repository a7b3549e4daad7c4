// A front end on 5173 that signs in to its API on 8000, as it would on a laptop.
import { createHash } from "node:crypto";
import { createServer } from "node:http";

const PAGE = `<!doctype html><meta charset="utf-8"><title>Harbour</title><h1>Harbour</h1><p>Waiting</p><script type="module">
  const options = { credentials: "include", method: "PUT", headers: { "content-type": "application/json" }, body: "{}" };
  await fetch(new Request("http://localhost:8000/api/sign-in", options));
  const byFetch = await (await fetch("http://" + location.hostname + ":8000/api/old", { credentials: "include" })).text();
  const request = Object.assign(new XMLHttpRequest(), { withCredentials: true });
  request.open("GET", "http://127.0.0.1:8000/api/me?a=1", false);
  request.send();
  new WebSocket("ws://localhost:8000/api/live").onmessage = ({ data }) =>
    (document.querySelector("p").textContent = [byFetch, request.responseText, data].join(", "));
</script>`;
const ORIGIN = "http://localhost:5173";
const who = (request) => /user=(\w+)/.exec(request.headers.cookie)?.[1] ?? "nobody";

createServer((request, reply) => {
  const cors = { "access-control-allow-origin": ORIGIN, "access-control-allow-credentials": "true" };
  if (request.url === "/api/sign-in" && request.headers.origin === ORIGIN)
    cors["set-cookie"] = "user=ada; Path=/api; HttpOnly";
  if (request.url === "/api/old") reply.writeHead(302, { ...cors, location: "/api/me" }).end();
  else reply.writeHead(200, cors).end(`${request.url} ${who(request)}`);
})
  .on("upgrade", (request, socket) => {
    const key = `${request.headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`;
    const [accept, text] = [
      createHash("sha1").update(key).digest("base64"),
      `${request.url} ${who(request)}`,
    ];
    socket.on("error", () => {});
    socket.write(
      `HTTP/1.1 101 OK\r\nConnection: upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Accept: ${accept}\r\n\r\n`,
    );
    socket.write(Buffer.from([0x81, text.length, ...Buffer.from(text)]));
  })
  .listen(8000);
createServer((_, reply) => reply.writeHead(200, { "content-type": "text/html" }).end(PAGE)).listen(5173);
