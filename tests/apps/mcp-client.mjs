// The official MCP client, of either generation. It lists the tools, makes each call, and prints what came back.
const [generation, url, token, calls] = process.argv.slice(2);
const identity = { name: "tests", version: "1" };

async function connect() {
  const options = { requestInit: { headers: { authorization: `Bearer ${token}` } } };
  if (generation === "stateless") {
    const { Client, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
    const client = new Client(identity, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
    await client.connect(new StreamableHTTPClientTransport(new URL(url), options));
    return client;
  }
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const { StreamableHTTPClientTransport } =
    await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
  const client = new Client(identity);
  await client.connect(new StreamableHTTPClientTransport(new URL(url), options));
  return client;
}

const client = await connect();
const [{ tools }, results] = [await client.listTools(), []];
for (const [name, input] of JSON.parse(calls)) {
  const { content, isError } = await client.callTool({ name, arguments: input });
  results.push(`${isError ? "Error: " : ""}${content[0].text}`);
}
console.log(JSON.stringify({ tools, results }));
await client.close();
