// Stands in for Anthropic's Messages API, OpenAI's Responses, and chat completions as each
// compatible server speaks them. It refuses what the vendor refuses, in the vendor's words, and
// otherwise streams the next reply of a script.
//
//   POST /script    adds `replies`, and keeps each of these until it is given again:
//                     vendor          a name in models/vendors.mjs; with null, the API's own maker
//                     context_tokens  the window
//                     asides          a request that offers no tools takes no reply
//                     caches          usage counts what the request before left in the cache
//                     summary         the answer to a <summary_request>, which takes no reply
//                     workspaces      the key spans several of Anthropic's workspaces
//                   A reply is {status, message?, body?, headers?}, or has any of:
//                     text, thinking, calls: [{name, arguments}]
//                     hold, cut       wait for /release, or hang up, after the text
//                     error           fail after the text: a message, an error, or a whole event
//                     too_long, stop  end at the output limit, or for this reason
//                     usage           {input, output, cache_read, cache_write, cache_write_1h, cost}
//                                     `input` includes the cache's share, and `cache_write` the hour's.
//   POST /release   lets a reply that is held go on
//   GET  /requests  every model request so far, as {path, headers, body, status, refusal?, notes?}.
//                   Notes are mistakes that the vendor lets pass.
//
// It prints its URL, takes its key as an argument, and ends when its standard input closes.
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

import { answer } from "./models/answer.mjs";
import { APIS } from "./models/apis.mjs";
import { discover } from "./models/discovery.mjs";
import { VENDORS } from "./models/vendors.mjs";

const state = {
  key: process.argv[2],
  script: { context_tokens: 200_000, summary: "Summary of the work so far." },
  replies: [],
  cached: [],
  loaded: null,
  paused: false,
};
const requests = [];
const holds = [];
let releases = 0;

async function released() {
  if (releases > 0) releases -= 1;
  else await new Promise((resolve) => holds.push(resolve));
}

const CONTROLS = {
  "/requests": () => ({ status: 200, body: requests }),
  "/release"() {
    if (holds.length > 0) holds.shift()();
    else releases += 1;
    return { status: 200, body: {} };
  },
  "/script"({ replies = [], ...script }) {
    if (script.vendor && !VENDORS[script.vendor]) return { status: 400, body: { error: "no such vendor" } };
    state.replies = state.replies.concat(replies);
    Object.assign(state.script, script);
    return { status: 200, body: {} };
  },
};

function route(path, headers, body) {
  if (CONTROLS[path]) return CONTROLS[path](body ?? {});
  // Gemini and OpenRouter keep the same routes under prefixes of their own.
  const usual = path.replace(/^\/(v1beta\/openai|api\/v1)\//, "/v1/");
  if (!APIS[usual]) return discover(state, usual, headers, body);
  const outcome = answer(state, usual, headers, body);
  const { status, refusal, notes } = outcome;
  requests.push({ path, headers, body, status, refusal, notes });
  return outcome;
}

async function send(response, { status, body, headers, opening, closing, hold, cut }) {
  response.writeHead(status, {
    "content-type": opening ? "text/event-stream" : "application/json",
    ...headers,
  });
  if (!opening) return response.end(typeof body === "string" ? body : JSON.stringify(body));
  await new Promise((resolve) => response.write(opening.join(""), resolve));
  if (hold) await released();
  return cut ? response.destroy() : response.end(closing.join(""));
}

const server = createServer(async (request, response) => {
  const { pathname } = new URL(request.url, "http://localhost");
  const body = await text(request)
    .then(JSON.parse)
    .catch(() => null);
  await send(response, route(pathname, request.headers, body));
});

server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
process.stdin.on("end", () => process.exit()).resume();
