// A reply as OpenAI's Responses API streams it.
import { isMadeStrict } from "./responses-checks.mjs";
import { named, pieces, random, seal } from "./wire.mjs";

const BLANKS = { string: "", integer: 0, number: 0, boolean: false, array: [], object: {} };

/** Under a schema that was made strict, the model must fill in even what it has no use for. */
function argumentsOf({ name, json }, tools) {
  const tool = tools?.find((one) => one.name === name);
  if (!tool || !isMadeStrict(tool)) return json;
  const blanks = Object.entries(tool.parameters.properties ?? {}).map(([key, schema]) => [
    key,
    schema.enum?.[0] ?? BLANKS[schema.type] ?? null,
  ]);
  try {
    return JSON.stringify({ ...Object.fromEntries(blanks), ...JSON.parse(json) });
  } catch {
    return json;
  }
}

// Each of these gives an item as it is added, the events between, and the item when it is done.
function reasoning(stem, text) {
  const [at, part] = [{ summary_index: 0 }, { type: "summary_text", text }];
  const added = { id: `rs_${stem}`, type: "reasoning", summary: [] };
  const between = [
    ["reasoning_summary_part.added", { ...at, part: { ...part, text: "" } }],
    ...pieces(text).map((delta) => ["reasoning_summary_text.delta", { ...at, delta }]),
    ["reasoning_summary_text.done", { ...at, text }],
    ["reasoning_summary_part.done", { ...at, part }],
  ];
  const done = { ...added, summary: text ? [part] : [], encrypted_content: seal("openai", stem) };
  return { added, between: text ? between : [], done };
}

function message(stem, text, { stop, calls }) {
  const [type, field] = stop === "refusal" ? ["refusal", "refusal"] : ["output_text", "text"];
  const [at, part] = [
    { content_index: 0 },
    { type, [field]: text, ...(field === "text" && { annotations: [] }) },
  ];
  const phase = calls.length > 0 ? "commentary" : "final_answer";
  const added = {
    id: `msg_${stem}0`,
    type: "message",
    role: "assistant",
    status: "in_progress",
    phase,
    content: [],
  };
  const between = [
    ["content_part.added", { ...at, part: { ...part, [field]: "" } }],
    ...pieces(text).map((delta) => [`${type}.delta`, { ...at, delta }]),
    [`${type}.done`, { ...at, [field]: text }],
    ["content_part.done", { ...at, part }],
  ];
  return { added, between, done: { ...added, status: "completed", content: [part] } };
}

function functionCall(id, { id: call_id, name }, json) {
  const added = { id, type: "function_call", status: "in_progress", call_id, name, arguments: "" };
  const between = [
    ...pieces(json).map((delta) => ["function_call_arguments.delta", { delta }]),
    ["function_call_arguments.done", { name, arguments: json }],
  ];
  return { added, between, done: { ...added, status: "completed", arguments: json } };
}

const counted = ({ input, output, cache_read, cache_write }) => ({
  input_tokens: input,
  input_tokens_details: { cached_tokens: cache_read, cache_write_tokens: cache_write },
  output_tokens: output,
  output_tokens_details: { reasoning_tokens: 0 },
  total_tokens: input + output,
});

export function streamResponses({ body }, reply, usage) {
  const { thinking, calls, stop, too_long, error } = reply;
  const stem = `${thinking === undefined ? 0 : 1}${random(31)}`;
  const text = reply.text ?? (stop === "refusal" ? "I can't help with that." : "");
  const said = [
    ...(thinking === undefined ? [] : [reasoning(stem, body.reasoning?.summary ? thinking : "")]),
    ...(text ? [message(stem, text, reply)] : []),
  ];
  const uses = calls.map((call, at) => functionCall(`fc_${stem}${at}`, call, argumentsOf(call, body.tools)));
  const items = [...said, ...uses];

  let sequence = 0;
  const event = (type, rest) => named(type, { sequence_number: sequence++, ...rest });
  const unfold = (item) => {
    const output_index = items.indexOf(item);
    return [
      event("response.output_item.added", { output_index, item: item.added }),
      ...item.between.map(([type, rest]) =>
        event(`response.${type}`, { output_index, item_id: item.added.id, ...rest }),
      ),
      event("response.output_item.done", { output_index, item: item.done }),
    ];
  };
  const response = {
    id: `resp_${stem}`,
    object: "response",
    created_at: 1,
    model: body.model,
    output: [],
    error: null,
    incomplete_details: null,
  };
  const end = (status, rest) => event(`response.${status}`, { response: { ...response, status, ...rest } });

  const opening = [
    event("response.created", { response: { ...response, status: "in_progress" } }),
    ...said.flatMap(unfold),
  ];
  if (error?.type === "error" || error?.error) return { opening, closing: [event("error", error)] };
  if (error) return { opening, closing: [end("failed", { error: { code: "server_error", ...error } })] };
  const reason = too_long ? "max_output_tokens" : stop !== "refusal" && stop;
  const whole = {
    output: items.map(({ done }) => done),
    usage: counted(usage),
    incomplete_details: reason ? { reason } : null,
  };
  return { opening, closing: [...uses.flatMap(unfold), end(reason ? "incomplete" : "completed", whole)] };
}
