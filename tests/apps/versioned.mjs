// A frontend whose `version` file says what it answers, and whose `fault` file how it misbehaves.
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";

const version = readFileSync("version", "utf8");
const fault = existsSync("fault") ? readFileSync("fault", "utf8") : "";
console.log(`\x1b[32mstarting ${version}\x1b[0m`);
if (fault === "throws") throw new Error("no database");
if (fault === "loops") setTimeout(() => process.exit(3), 1500);

const server = createServer((request, reply) => {
  if (request.url === "/crash") process.exit(7);
  if (request.url === "/hang") for (;;);

  if (request.url.startsWith("/file/")) return reply.end(String(existsSync(request.url.slice(5))));
  if (request.url === "/port") return reply.end(process.env.PORT);
  if (request.url === "/stream") return reply.write("open");
  if (fault === "errs" || existsSync("outage")) reply.statusCode = 500;
  // In two parts, so that a switch always finds answers under way.
  reply.write(version);
  setTimeout(() => reply.end("."), 40);
});
if (fault === "deaf") setInterval(() => {}, 1000);
else server.listen(process.env.PORT);
