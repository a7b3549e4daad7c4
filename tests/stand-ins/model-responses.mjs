// OpenAI's Responses API, which is the only one that Codex speaks.
import { openai } from "./model-dialects.mjs";

const named = (type, rest) => `event: ${type}\ndata: ${JSON.stringify({ type, ...rest })}\n\n`;

export const responses = {
  ...openai,
  mistake: (_headers, { model, input }) => (model && input ? null : "model and input are required"),

  stream(_request, { text, calls }, { input, output }) {
    const message = { id: "msg_1", type: "message", role: "assistant", content: [] };
    const words = [
      named("response.output_item.added", { item: message }),
      named("response.output_text.delta", { item_id: message.id, delta: text }),
      named("response.output_item.done", { item: { ...message, content: [{ type: "output_text", text }] } }),
    ];
    const uses = calls.map(({ id, name, json }) =>
      named("response.output_item.done", {
        item: { type: "function_call", call_id: id, name, arguments: json },
      }),
    );
    const usage = { input_tokens: input, output_tokens: output, total_tokens: input + output };
    return {
      opening: [named("response.created", { response: { id: "resp_1" } }), ...(text ? words : [])],
      closing: [...uses, named("response.completed", { response: { id: "resp_1", usage } })],
    };
  },
};
