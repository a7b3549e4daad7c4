// How each API authenticates, refuses and streams. A stream's opening holds the text, and its
// closing holds the tool calls and the end.
const pieces = (text = "") => text.match(/[^]{1,12}/gu) ?? [];
const sameIds = (asked, answered) => JSON.stringify(asked.toSorted()) === JSON.stringify(answered.toSorted());
const blocks = (message, type) =>
  Array.isArray(message?.content) ? message.content.filter((block) => block.type === type) : [];

const ANTHROPIC_ERRORS = {
  400: "invalid_request_error",
  401: "authentication_error",
  404: "not_found_error",
  429: "rate_limit_error",
  529: "overloaded_error",
};

const named = (type, rest) => `event: ${type}\ndata: ${JSON.stringify({ type, ...rest })}\n\n`;
const block = (index, start, deltas) => [
  named("content_block_start", { index, content_block: start }),
  ...deltas.map((delta) => named("content_block_delta", { index, delta })),
  named("content_block_stop", { index }),
];

export const anthropic = {
  key: (headers) => headers["x-api-key"],
  error: (status, message) => ({
    type: "error",
    error: { type: ANTHROPIC_ERRORS[status] ?? "api_error", message },
  }),
  overflow: (tokens, most) => `prompt is too long: ${tokens} tokens > ${most} maximum`,

  mistake(headers, { model, max_tokens, messages, tools = [] }) {
    if (!headers["anthropic-version"]) return "anthropic-version: header is required";
    if (!model || !(max_tokens > 0)) return "model and max_tokens: field required";
    if (messages[0]?.role !== "user") return "messages: the first message must use the user role";
    if (tools.some((tool) => tool.input_schema?.type !== "object"))
      return "tools: input_schema must be an object";
    for (const [at, message] of messages.entries()) {
      if (message.content.length === 0) return `messages.${at}: content must not be empty`;
      if (blocks(message, "text").some(({ text }) => !text.trim()))
        return `messages.${at}: text must not be blank`;
      const asked = blocks(messages[at - 1], "tool_use").map(({ id }) => id);
      const answered = blocks(message, "tool_result").map((result) => result.tool_use_id);
      if (!sameIds(asked, answered)) return `messages.${at}: each tool_use needs its tool_result next`;
    }
    return null;
  },

  stream({ model }, { text, calls, too_long }, usage) {
    const message = {
      id: "msg_1",
      type: "message",
      role: "assistant",
      model,
      content: [],
      stop_reason: null,
      stop_sequence: null,
      usage: { input_tokens: usage.input, output_tokens: 1 },
    };
    const words = pieces(text).map((piece) => ({ type: "text_delta", text: piece }));
    const uses = calls.flatMap(({ id, name, json }, index) => {
      const deltas = pieces(json).map((partial_json) => ({ type: "input_json_delta", partial_json }));
      return block(index + 1, { type: "tool_use", id, name, input: {} }, deltas);
    });
    const ending = calls.length > 0 ? "tool_use" : "end_turn";
    const delta = { stop_reason: too_long ? "max_tokens" : ending };
    return {
      opening: [
        named("message_start", { message }),
        named("ping"),
        ...block(0, { type: "text", text: "" }, words),
      ],
      closing: [
        ...uses,
        named("message_delta", { delta, usage: { output_tokens: usage.output } }),
        named("message_stop"),
      ],
    };
  },
};

const EVERY_CHUNK = { id: "chatcmpl-1", object: "chat.completion.chunk", created: 1, model: "scripted" };
const chunk = (rest) => `data: ${JSON.stringify({ ...EVERY_CHUNK, ...rest })}\n\n`;
const choice = (delta, finish_reason = null) => chunk({ choices: [{ index: 0, delta, finish_reason }] });

export const openai = {
  key: (headers) => headers.authorization?.replace(/^Bearer /, ""),
  error: (status, message) => ({
    error: { message, type: status < 500 ? "invalid_request_error" : "server_error" },
  }),
  overflow: (tokens, most) =>
    `This model's maximum context length is ${most} tokens. You sent ${tokens} tokens.`,

  mistake(_headers, { model, messages }) {
    if (!model) return "you must provide a model parameter";
    let open = [];
    for (const message of messages) {
      if (message.role === "tool") {
        if (!open.includes(message.tool_call_id)) return "a tool message must answer a preceding tool call";
        open = open.filter((id) => id !== message.tool_call_id);
      } else if (open.length > 0) {
        break;
      } else if (message.tool_calls?.length === 0) {
        return "tool_calls: empty array";
      } else {
        open = (message.tool_calls ?? []).map(({ id }) => id);
      }
    }
    return open.length > 0 ? "each tool call must be followed by its tool message" : null;
  },

  stream({ stream_options }, { text, calls, too_long }, { input, output }) {
    const uses = calls.flatMap(({ id, name, json }, index) => [
      choice({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] }),
      ...pieces(json).map((piece) => choice({ tool_calls: [{ index, function: { arguments: piece } }] })),
    ]);
    const ending = calls.length > 0 ? "tool_calls" : "stop";
    const usage = { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
    return {
      opening: [
        choice({ role: "assistant", content: "" }),
        ...pieces(text).map((content) => choice({ content })),
      ],
      closing: [
        ...uses,
        choice({}, too_long ? "length" : ending),
        stream_options?.include_usage ? chunk({ choices: [], usage }) : "",
        "data: [DONE]\n\n",
      ],
    };
  },
};
