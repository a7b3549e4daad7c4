// A reply as Anthropic's Messages API streams it.
import { signed } from "./messages-thinking.mjs";
import { claude } from "./names.mjs";
import { named, pieces, random } from "./wire.mjs";

const REFUSED = { type: "refusal", category: "cyber", explanation: "This request was declined." };

function contentOf(body, { text, thinking, calls, compaction }) {
  if (compaction) return [{ type: "compaction", content: compaction }];
  const thinks = thinking !== undefined || (claude(body.model) >= 5 && body.thinking?.type !== "disabled");
  const display = body.thinking?.display ?? (claude(body.model) <= 4.6 ? "summarized" : "omitted");
  const thought = (said, isShown) =>
    thinks ? [{ type: "thinking", thinking: (isShown && said) || "" }] : [];
  return signed(body, [
    ...thought(thinking, display === "summarized"),
    ...(text ? [{ type: "text", text }] : []),
    ...calls.flatMap((call, index) => [
      ...(index === 1 ? thought(thinking && "Now the next call.", display !== "omitted") : []),
      { type: "tool_use", ...call },
    ]),
  ]);
}

const deltas = (type, field, text) => pieces(text).map((piece) => ({ type, [field]: piece }));

/** Each kind of block as its start and its deltas. */
const UNFOLDED = {
  text: ({ text }) => [{ text: "" }, deltas("text_delta", "text", text)],
  tool_use: ({ id, name, json }) => [
    { id, name, input: {} },
    deltas("input_json_delta", "partial_json", json),
  ],
  compaction: ({ content }) => [{ content: null }, [{ type: "compaction_delta", content }]],
  thinking: ({ thinking, signature }) => [
    { thinking: "", signature: "" },
    [...deltas("thinking_delta", "thinking", thinking), { type: "signature_delta", signature }],
  ],
};

function events(block, index) {
  const [start, changes] = UNFOLDED[block.type](block);
  return [
    named("content_block_start", { index, content_block: { type: block.type, ...start } }),
    ...changes.map((delta) => named("content_block_delta", { index, delta })),
    named("content_block_stop", { index }),
  ].join("");
}

function counted({ input, output, cache_read, cache_write, cache_write_1h }, { compaction }) {
  const usage = {
    input_tokens: input - cache_read - cache_write,
    cache_read_input_tokens: cache_read,
    cache_creation_input_tokens: cache_write,
    cache_creation: {
      ephemeral_5m_input_tokens: cache_write - cache_write_1h,
      ephemeral_1h_input_tokens: cache_write_1h,
    },
    output_tokens: output,
  };
  return compaction
    ? { input_tokens: 0, output_tokens: 0, iterations: [{ type: "compaction", ...usage }] }
    : usage;
}

function stopReason({ stop, too_long, compaction, calls }) {
  if (stop) return stop;
  if (too_long) return "max_tokens";
  if (compaction) return "compaction";
  return calls.length > 0 ? "tool_use" : "end_turn";
}

export function streamMessages({ body }, reply, usage) {
  const { output_tokens, iterations, ...prompt } = counted(usage, reply);
  const message = {
    id: `msg_${random(24)}`,
    type: "message",
    role: "assistant",
    model: body.model,
    content: [],
    stop_reason: null,
    stop_sequence: null,
    usage: { ...prompt, output_tokens: 1 },
  };
  const content = contentOf(body, reply);
  const blocks = content.map(events);
  const firstCall = content.findIndex(({ type }) => type === "tool_use");
  const uses = firstCall < 0 ? [] : blocks.splice(firstCall);
  const opening = [named("message_start", { message }), named("ping"), ...blocks];
  const { error, stop } = reply;
  if (error)
    return {
      opening,
      closing: [named("error", error.error ? error : { error: { type: "overloaded_error", ...error } })],
    };
  const delta = {
    stop_reason: stopReason(reply),
    stop_sequence: null,
    stop_details: stop === "refusal" ? REFUSED : null,
  };
  const end = named("message_delta", { delta, usage: { output_tokens, iterations } });
  return { opening, closing: [...uses, end, named("message_stop")] };
}
