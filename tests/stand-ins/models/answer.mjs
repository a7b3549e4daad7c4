// One request for a reply: the key, the checks, the window, and then the script.
import { APIS } from "./apis.mjs";
import { Refusal, refuse } from "./refusal.mjs";
import { tokens, usageOf } from "./usage.mjs";
import { VENDORS, checkKey, refused } from "./vendors.mjs";
import { isObject, parts } from "./wire.mjs";

/** Ollama keeps the system's messages and the newest, and says nothing of the rest. */
function truncated(body, most) {
  const messages = [...(body.messages ?? [])];
  while (tokens({ ...body, messages }) > most) {
    const oldest = messages.slice(0, -1).findIndex(({ role }) => role !== "system");
    if (oldest < 0) return most;
    messages.splice(oldest, 1);
  }
  return tokens({ ...body, messages });
}

function inputTokens({ body, vendor, path, notes }, most) {
  const input = tokens(body);
  const reserved = (vendor.reservesOutput && (body.max_completion_tokens ?? body.max_tokens)) || 0;
  if (input + reserved <= most) return input;
  if (vendor.overflow) vendor.overflow({ input, reserved, most, path, model: body.model });
  notes.push("The oldest messages were dropped to fit the window.");
  return truncated(body, most);
}

function nextReply({ script, replies }, { api, body }) {
  if (body.compaction) return { compaction: script.summary };
  const said = parts(api.messages(body).findLast(({ role }) => role === "user") ?? {});
  if (said.some(({ text }) => text?.includes("<summary_request>"))) return { text: script.summary };
  // For newer models, Codex lists its tools among the input.
  const offersTools = [body, ...api.messages(body)].some(({ tools }) => tools?.length);
  // An agent asks for a title and the like on the side, whenever it pleases.
  if (script.asides && !offersTools) return { text: "Untitled" };
  return replies.shift() ?? refuse("the script has no more replies");
}

function check(state, request) {
  const { api, vendor, path, headers, body } = request;
  if (!vendor.paths.includes(path)) refuse(`Invalid URL (POST ${path})`, { status: 404 });
  checkKey(state, vendor, headers);
  if (!isObject(body)) refuse("The request body is not valid JSON.");
  try {
    api.check(request, state);
  } catch (error) {
    // A vendor answers 400 to a field of the wrong type, which the checks trip over.
    throw error instanceof TypeError ? new Refusal(`The request is malformed: ${error.message}`) : error;
  }
}

function reply(state, request) {
  const { api, vendor, body } = request;
  check(state, request);
  const input = inputTokens(request, state.script.context_tokens);
  state.loaded = body.model;
  const scripted = nextReply(state, request);
  if (scripted.status) {
    const { status, headers, message = "scripted failure" } = scripted;
    return { status, headers, body: scripted.body ?? vendor.error(status, message, {}) };
  }
  state.paused = scripted.stop === "pause_turn";
  const calls = (scripted.calls ?? []).map((call, index) => ({
    id: vendor.callId(call.name, index, body.model),
    name: call.name,
    json: typeof call.arguments === "string" ? call.arguments : JSON.stringify(call.arguments ?? {}),
  }));
  const error = typeof scripted.error === "string" ? { message: scripted.error } : scripted.error;
  const stream = api.stream(request, { ...scripted, calls, error }, usageOf(state, request, input, scripted));
  return { status: 200, headers: scripted.headers, hold: scripted.hold, cut: scripted.cut, ...stream };
}

export function answer(state, path, headers, body) {
  const api = APIS[path];
  const vendor = VENDORS[state.script.vendor ?? api.maker];
  const notes = [];
  try {
    const outcome = reply(state, { api, vendor, path, headers, body, notes });
    return notes.length > 0 ? { ...outcome, notes } : outcome;
  } catch (error) {
    return refused(vendor, error);
  }
}
