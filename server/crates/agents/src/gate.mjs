// pi has no approvals of its own. This extension has it ask Choir before each tool call.
import { readFile, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { fileURLToPath } from "node:url";

import {
  createBashToolDefinition,
  createWriteToolDefinition,
  generateUnifiedPatch,
} from "@earendil-works/pi-coding-agent";

const COMPARED_BYTES = 128 * 1024;

// pi's file tools accept shorthands. The policy must judge the file that is meant.
function spelledOut(path) {
  const bare = path.replace(/^@+/, "").replace(/[\u00A0\u2000-\u200A\u202F\u205F\u3000]/g, " ");
  return bare.startsWith("file://") ? fileURLToPath(bare) : bare.replace(/^~(?=\/|$)/, homedir);
}

// Empty for a new file, and undefined for one that is not worth comparing.
async function textOf(path) {
  const file = await stat(path).catch(() => null);
  if (!file) return "";
  if (!file.isFile() || file.size > COMPARED_BYTES) return undefined;
  return readFile(path, "utf8").catch(() => undefined);
}

// pi reports what `edit` changed, but not what `write` did.
function writeWithPatch() {
  const write = createWriteToolDefinition(process.cwd());
  async function execute(id, input, ...rest) {
    const before = await textOf(input.path);
    const result = await write.execute(id, input, ...rest);
    if (before === undefined || input.content.length > COMPARED_BYTES) return result;
    return { ...result, details: { patch: generateUnifiedPatch(input.path, before, input.content) } };
  }
  return { ...write, execute };
}

// Claude's thinking is bound to all that came before it, and a compaction replaces that.
function withoutStaleThinking(messages) {
  const compactedAt = messages.findLast(({ role }) => role === "compactionSummary")?.timestamp;
  if (!compactedAt) return undefined;
  const isStale = ({ api, timestamp }) => api === "anthropic-messages" && timestamp <= compactedAt;
  const stripped = (reply) => ({
    ...reply,
    content: reply.content.filter(({ type }) => type !== "thinking"),
  });
  return { messages: messages.map((message) => (isStale(message) ? stripped(message) : message)) };
}

export default function gate(pi) {
  // Otherwise pi asks about a whole reply first, and a script is judged before it is written.
  pi.registerTool({ ...createBashToolDefinition(process.cwd()), executionMode: "sequential" });
  pi.registerTool(writeWithPatch());
  pi.on("context", ({ messages }) => withoutStaleThinking(messages));

  pi.on("tool_call", async ({ toolCallId, toolName, input }, { ui }) => {
    if (typeof input.path === "string") input.path = spelledOut(input.path);
    const answer = await ui.input("choir", JSON.stringify({ toolCallId, toolName, args: input }));
    return answer === "allow" ? undefined : { block: true, reason: answer ?? "Choir gave no answer." };
  });
}
