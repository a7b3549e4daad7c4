// An MCP server on the official SDK. It speaks stdio, or Streamable HTTP on the port that it is given.
import { appendFileSync, readFileSync } from "node:fs";
import { createServer } from "node:http";

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { z } from "zod";

const say = (text) => ({ content: [{ type: "text", text }] });

function build(greeting) {
  const server = new McpServer({ name: "tides", version: "1.0.0" });
  const tool = (name, inputSchema, run, annotations) =>
    server.registerTool(name, { description: `Does ${name}.`, inputSchema, annotations }, run);
  tool("greet", { name: z.string() }, ({ name }) => say(`${greeting}, ${name}`));
  tool("files.show", { path: z.string() }, ({ path }) => say(readFileSync(path, "utf8")), {
    readOnlyHint: true,
  });
  tool("chart", {}, () => ({
    content: [{ type: "image", mimeType: "image/png", data: readFileSync("chart.png", "base64") }],
  }));
  tool("wipe", {}, () => say("Wiped"), { destructiveHint: true });
  tool("crash", {}, () => process.exit(1));
  return server;
}

const port = process.argv[2];
if (port) {
  createServer(async (request, response) => {
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await build(request.headers["x-greeting"]).connect(transport);
    await transport.handleRequest(request, response);
  }).listen(Number(port), "127.0.0.1");
} else {
  appendFileSync("/tmp/starts", "started\n");
  await build(process.env.GREETING).connect(new StdioServerTransport());
}
