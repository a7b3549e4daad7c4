// pi has no approvals of its own. This extension has it ask Choir before each tool call.
import { homedir } from "node:os";
import { fileURLToPath } from "node:url";

import { createBashToolDefinition } from "@earendil-works/pi-coding-agent";

// pi's file tools accept shorthands. The policy must judge the file that is meant.
function spelledOut(path) {
  const bare = path.replace(/^@+/, "").replace(/[\u00A0\u2000-\u200A\u202F\u205F\u3000]/g, " ");
  return bare.startsWith("file://") ? fileURLToPath(bare) : bare.replace(/^~(?=\/|$)/, homedir);
}

export default function gate(pi) {
  // Otherwise pi asks about a whole reply first, and a script is judged before it is written.
  pi.registerTool({ ...createBashToolDefinition(process.cwd()), executionMode: "sequential" });

  pi.on("tool_call", async ({ toolCallId, toolName, input }, { ui }) => {
    if (typeof input.path === "string") input.path = spelledOut(input.path);
    const answer = await ui.input("choir", JSON.stringify({ toolCallId, toolName, args: input }));
    return answer === "allow" ? undefined : { block: true, reason: answer ?? "Choir gave no answer." };
  });
}
