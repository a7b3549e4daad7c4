// pi has no approvals of its own. This extension has it ask Choir before each tool call.
export default function gate(pi) {
  pi.on("tool_call", async ({ toolCallId, toolName, input }, { ui }) => {
    const answer = await ui.input("choir", JSON.stringify({ toolCallId, toolName, args: input }));
    return answer === "allow" ? undefined : { block: true, reason: answer ?? "Choir gave no answer." };
  });
}
