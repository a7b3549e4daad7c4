// The three APIs. A stream's opening holds the thinking and the text, and its closing holds the
// tool calls and the end.
import { checkChat } from "./chat-checks.mjs";
import { streamChat } from "./chat-stream.mjs";
import { checkMessages } from "./messages-checks.mjs";
import { streamMessages } from "./messages-stream.mjs";
import { checkResponses, itemsOf } from "./responses-checks.mjs";
import { streamResponses } from "./responses-stream.mjs";
import { parts } from "./wire.mjs";

const units = (message) => [{ ...message, content: null }, ...parts(message)];
const conversation = ({ tools = [], system, messages }) => [
  ...(tools ?? []),
  ...parts({ content: system }),
  ...messages.flatMap(units),
];

export const APIS = {
  "/v1/messages": {
    maker: "anthropic",
    check: checkMessages,
    stream: streamMessages,
    messages: (body) => body.messages,
    prompt: conversation,
  },
  "/v1/responses": {
    maker: "openai",
    check: checkResponses,
    stream: streamResponses,
    messages: itemsOf,
    prompt: (body) => [...(body.tools ?? []), body.instructions ?? "", ...itemsOf(body)],
  },
  "/v1/chat/completions": {
    maker: "openai",
    check: checkChat,
    stream: streamChat,
    messages: (body) => body.messages,
    prompt: conversation,
  },
};
