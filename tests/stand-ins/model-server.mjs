// Stands in for Anthropic's Messages API and for OpenAI's chat completions and responses.
// It refuses what they
// document as refused, and otherwise streams the next reply of a script.
//
//   POST /script    {replies, context_tokens?, asides?} adds replies, each one of:
//                     {text?, calls?: [{name, arguments}], cut?, hold?, too_long?}
//                     {status, message?, headers?}
//                   With `asides`, a request that offers no tools takes none of them.
//   POST /release   lets a reply that is held go on
//   GET  /requests  every model request so far, as {headers, body}
//
// It prints its URL, takes its key as an argument, and ends when its standard input closes.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import { anthropic, openai } from "./model-dialects.mjs";

import { responses } from "./model-responses.mjs";

const DIALECTS = { "/v1/responses": responses, "/v1/messages": anthropic, "/v1/chat/completions": openai };
const key = process.argv[2];
const replies = [];
const requests = [];
const holds = [];
let releases = 0;
let setsAside = false;
let contextTokens = 200_000;

function send(response, status, body, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(JSON.stringify(body));
}

async function released() {
  if (releases > 0) releases -= 1;
  else await new Promise((resolve) => holds.push(resolve));
}

async function complete(dialect, request, response) {
  const body = await json(request);
  requests.push({ headers: request.headers, body });
  const refuse = (status, message, headers) =>
    send(response, status, dialect.error(status, message), headers);
  const given = dialect.key(request.headers);
  if (given !== key) return refuse(401, `Incorrect API key provided: ${given}`);
  const mistake = dialect.mistake(request.headers, body);
  if (mistake) return refuse(400, mistake);
  const input = Math.ceil(JSON.stringify(body).length / 4);
  if (input > contextTokens) return refuse(400, dialect.overflow(input, contextTokens));

  // An agent asks for a title and the like on the side, whenever it pleases.
  const aside = body.tools?.length ? undefined : { text: "Untitled" };
  const reply = (setsAside && aside) ||
    replies.shift() || { status: 400, message: "the script has no more replies" };
  if (reply.status) return refuse(reply.status, reply.message ?? "scripted failure", reply.headers);
  const calls = (reply.calls ?? []).map((call, index) => ({
    id: `call_${requests.length}_${index}`,
    name: call.name,
    json: typeof call.arguments === "string" ? call.arguments : JSON.stringify(call.arguments),
  }));
  const usage = { input, output: Math.ceil(JSON.stringify(reply).length / 4) };
  const { opening, closing } = dialect.stream(body, { ...reply, calls }, usage);
  response.writeHead(200, { "content-type": "text/event-stream" });
  await new Promise((resolve) => response.write(opening.join(""), resolve));
  if (reply.hold) await released();
  return reply.cut ? response.destroy() : response.end(closing.join(""));
}

const server = createServer(async (request, response) => {
  const { pathname } = new URL(request.url, "http://localhost");
  if (DIALECTS[pathname]) return complete(DIALECTS[pathname], request, response);
  if (pathname === "/script") {
    const script = await json(request);
    replies.push(...script.replies);
    setsAside = script.asides ?? setsAside;
    contextTokens = script.context_tokens ?? contextTokens;
  } else if (pathname === "/release") {
    if (holds.length > 0) holds.shift()();
    else releases += 1;
  } else if (pathname !== "/requests") {
    return send(response, 404, openai.error(404, "Unknown request URL"));
  }
  return send(response, 200, pathname === "/requests" ? requests : {});
});

server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
process.stdin.on("end", () => process.exit()).resume();
