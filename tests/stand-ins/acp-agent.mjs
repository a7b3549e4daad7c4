// Stands in for an ACP agent that is like Gemini CLI: it replays a session that it loads, takes no
// steers, and sends no `rawInput`. With the argument `forgetful`, it cannot load a session.
//
// A session is a file in ~/sessions, and each prompt is a line of ~/heard. A prompt can end in:
//   run FOLDER COMMAND   to ask whether it may run that, and say the answer
//   wait                 to wait until there is a file ~/go
//   flood                to send far too much of everything
//   credentials KIND     to say what pays for its model
import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";

const home = (path) => `${homedir()}/${path}`;
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const update = (sessionUpdate, rest) =>
  send({ method: "session/update", params: { update: { sessionUpdate, ...rest } } });
const text = (words) => ({ type: "text", text: words });
const say = (words) => update("agent_message_chunk", { content: text(words) });
let replies = [];
let answered;

async function run(folder, command) {
  const content = [{ type: "content", content: text(`[in ${folder}] (Tidy up)`) }];
  const toolCall = { toolCallId: "1", status: "pending", kind: "execute", title: command, content };
  const options = ["allow_once", "reject_once"].map((kind) => ({ optionId: kind, kind }));
  update("tool_call", toolCall);
  send({ id: "ask", method: "session/request_permission", params: { toolCall, options } });
  const { outcome } = await new Promise((resolve) => (answered = resolve));
  update("tool_call_update", { toolCallId: "1", status: "completed", content: [] });
  say(`${outcome.optionId}. `);
}

function flood() {
  const line = `${"x".repeat(999)}\n`;
  const diff = { type: "diff", path: "/workspace/big", oldText: null, newText: line.repeat(1000) };
  update("tool_call", { toolCallId: "2", kind: "edit", status: "in_progress", content: [diff] });
  for (let count = 0; count < 2000; count += 1) {
    update("agent_thought_chunk", { content: text(line.repeat(2)) });
    update("plan", { entries: [{ content: `${count}${line}` }] });
    update("notice", { title: line.repeat(3) });
    update("tool_call_update", { toolCallId: "2", _meta: { terminal_output_delta: { data: line } } });
  }
  update("tool_call_update", { toolCallId: "2", status: "completed" });
}

function opened(sessionId) {
  setImmediate(() => update("available_commands_update", { availableCommands: [{ name: "about" }] }));
  return { sessionId };
}

const METHODS = {
  initialize: () => ({
    protocolVersion: 1,
    agentCapabilities: { loadSession: process.argv[2] !== "forgetful", promptCapabilities: { image: true } },
  }),
  "session/new": () => opened(randomUUID()),
  "session/load"({ sessionId }) {
    const saved = readFileSync(home(`sessions/${sessionId}`), "utf8");
    if (!saved) process.exit(1);
    replies = JSON.parse(saved);
    replies.forEach(say);
    return opened(sessionId);
  },
  async "session/prompt"({ sessionId, prompt }) {
    appendFileSync(home("heard"), `${JSON.stringify(prompt)}\n`);
    const [order, first, ...rest] = prompt[0].text.split("\n").at(-1).split(" ");
    if (order === "run") await run(first, rest.join(" "));
    if (order === "flood") flood();
    if (order === "credentials")
      send({ method: "_auth/status_update", params: { authStatus: { kind: first, label: "Acme" } } });
    if (order === "wait") while (!existsSync(home("go"))) await setTimeout(20);
    replies.push(`Reply ${replies.length + 1}.`);
    say(replies.at(-1));
    mkdirSync(home("sessions"), { recursive: true });
    writeFileSync(home(`sessions/${sessionId}`), JSON.stringify(replies));
    return { stopReason: "end_turn" };
  },
};

createInterface(process.stdin).on("line", async (line) => {
  const { id, method, params, result } = JSON.parse(line);
  if (!method) return answered(result);
  try {
    return send({ id, result: await METHODS[method](params) });
  } catch (error) {
    return send({ id, error: { code: -32603, message: error.message } });
  }
});
