// A reply as chat completions stream it, with each vendor's extra fields.
import { claude } from "./names.mjs";
import { costOf } from "./prices.mjs";
import { digest, pieces, random, seal } from "./wire.mjs";

const data = (value) => `data: ${JSON.stringify(value)}\n\n`;
const inField = (field) => (thinking) => pieces(thinking).map((piece) => ({ [field]: piece }));
const evenIfEmpty = (thinking, body) =>
  body.thinking?.type === "disabled"
    ? []
    : [{ reasoning_content: "" }, ...inField("reasoning_content")(thinking)];

const THOUGHTS = {
  deepseek: evenIfEmpty,
  kimi: evenIfEmpty,
  llamacpp: inField("reasoning_content"),
  ollama: inField("reasoning"),
  vllm: inField("reasoning"),
  openrouter(thinking, { model }) {
    if (thinking === undefined && !(claude(model) >= 5)) return [];
    const detail = (rest) => [{ type: "reasoning.text", format: "anthropic-claude-v1", index: 0, ...rest }];
    return [
      ...pieces(thinking).map((text) => ({ reasoning: text, reasoning_details: detail({ text }) })),
      { reasoning_details: detail({ signature: seal("openrouter", digest(thinking ?? "")) }) },
    ];
  },
};

function callDeltas({ id, name, json }, index, vendor) {
  const call = (given) => ({ index, id, type: "function", function: { name, arguments: given } });
  if (vendor === "gemini" && index === 0)
    return [{ ...call(json), extra_content: { google: { thought_signature: seal("gemini", random(16)) } } }];
  if (vendor === "gemini" || vendor === "ollama") return [call(json)];
  return [call(""), ...pieces(json).map((piece) => ({ index, function: { arguments: piece } }))];
}

function counted(usage, vendor) {
  const { input, output, cache_read: cached_tokens, cache_write: cache_write_tokens } = usage;
  const details = { prompt_tokens_details: { cached_tokens } };
  const withWrites = { prompt_tokens_details: { cached_tokens, cache_write_tokens } };
  const own = {
    openai: withWrites,
    openrouter: { ...withWrites, cost: usage.cost ?? costOf(usage) },
    deepseek: {
      ...details,
      prompt_cache_hit_tokens: cached_tokens,
      prompt_cache_miss_tokens: input - cached_tokens,
    },
    kimi: { ...details, cached_tokens },
    ollama: {},
  };
  return {
    prompt_tokens: input,
    completion_tokens: output,
    total_tokens: input + output,
    ...(own[vendor] ?? details),
  };
}

function finishReason({ stop, too_long, calls }, vendor) {
  // Only OpenAI has a field for refusals. Others report them as filtered.
  if (stop === "refusal") return vendor === "openai" ? "stop" : "content_filter";
  if (stop) return stop;
  if (too_long) return "length";
  return calls.length > 0 ? "tool_calls" : "stop";
}

export function streamChat({ body, vendor: { name: vendor } }, reply, usage) {
  const every = {
    id: `chatcmpl-${random(24)}`,
    object: "chat.completion.chunk",
    created: 1,
    model: body.model,
  };
  const choice = (delta, finish_reason = null, rest = {}) =>
    data({ ...every, choices: [{ index: 0, delta, finish_reason }], ...rest });
  const isRouted = vendor === "openrouter";
  const said =
    reply.stop === "refusal" && vendor === "openai"
      ? inField("refusal")(reply.text ?? "I can't help with that.")
      : inField("content")(reply.text);
  const deltas = [
    { role: "assistant", content: "" },
    ...(THOUGHTS[vendor]?.(reply.thinking, body) ?? []),
    ...said,
  ];
  const opening = [isRouted ? ": OPENROUTER PROCESSING\n\n" : "", ...deltas.map((delta) => choice(delta))];
  if (reply.error) {
    const error = reply.error.error ?? {
      ...(isRouted ? { code: 502 } : { type: "server_error" }),
      ...reply.error,
    };
    return { opening, closing: [isRouted ? choice({ content: "" }, "error", { error }) : data({ error })] };
  }
  const uses = reply.calls.flatMap((call, index) => callDeltas(call, index, vendor));
  const isCounted = isRouted || body.stream_options?.include_usage;
  return {
    opening,
    closing: [
      ...uses.map((call) => choice({ tool_calls: [call] })),
      choice({}, finishReason(reply, vendor)),
      isCounted ? data({ ...every, choices: [], usage: counted(usage, vendor) }) : "",
      "data: [DONE]\n\n",
    ],
  };
}
