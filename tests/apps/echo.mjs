// An app to preview. It tells what it was sent, and misbehaves when asked.
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

const [address, port] = process.argv.slice(2);

const routes = {
  "/answer": async (request, reply, status) =>
    reply.writeHead(Number(status), JSON.parse(await buffer(request))).end(),
  "/blank": (request, reply) => reply.writeHead(500, { "content-length": 0 }).end(),
  "/crash": () => {
    throw new Error("<b>the tide came in</b>");
  },
  "/hang": () => console.log("\x1b[33mthinking\x1b[0m"),
  "/mirror": (request, reply) => request.pipe(reply),
  "/noise": (request) => request.socket.end("SSH-2.0\r\n\r\n"),
  "/small": (request, reply) => reply.end("x".repeat(1024)),
  "/stream": (request, reply) => reply.write("first"),
};

createServer((request, reply) => {
  const [path, query] = request.url.split("?");
  if (routes[path]) routes[path](request, reply, query);
  else reply.end(JSON.stringify({ url: request.url, port, ...request.headers }));
})
  .on("upgrade", (request, socket) => {
    socket.write(
      `HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: ${request.headers.upgrade}\r\n\r\n`,
    );
    socket.on("error", () => {}).pipe(socket);
  })
  .listen(port, address);
