// What OpenAI's Responses API refuses.
import {
  checkEffort,
  checkFunction,
  checkKeys,
  checkLength,
  checkOneOf,
  looseness,
  missing,
  unknown,
} from "./openai-checks.mjs";
import { refuse } from "./refusal.mjs";
import { unseal, words } from "./wire.mjs";

const PARAMETERS =
  words(`model input instructions tools tool_choice parallel_tool_calls reasoning include store
  stream stream_options max_output_tokens max_tool_calls temperature top_p top_logprobs text truncation user
  metadata client_metadata background background_options context_management conversation previous_response_id
  prompt prompt_cache_key prompt_cache_options prompt_cache_retention safety_identifier service_tier moderation
  access_programs image`);
// Codex sends fields that no SDK lists, so an item is refused only for another API's.
const FOREIGN_FIELDS = words(`reasoning_content reasoning_details extra_content tool_calls tool_call_id
  cache_control signature is_error`);
const FOREIGN_ITEMS = words("text thinking redacted_thinking tool_use tool_result function");
const ID_PREFIXES = { message: "msg", reasoning: "rs", function_call: "fc" };
const REQUIRED = {
  message: ["role", "content"],
  reasoning: ["summary"],
  function_call: ["call_id", "name", "arguments"],
  function_call_output: ["call_id", "output"],
};
const INPUT_PARTS = words("input_text input_image input_file");

export const itemsOf = ({ input }) =>
  (typeof input === "string" ? [{ role: "user", content: input }] : input).map((item) => ({
    type: "message",
    ...item,
  }));

/** The items of one reply share a stem, whose first digit says whether the reply had reasoning. */
const reasoningOf = (id) => /^(?:msg|fc)_(1[\da-f]{31})\d+$/.exec(id ?? "")?.[1];

function checkParts(place, content, allowed) {
  if (typeof content === "string") return;
  for (const [at, part] of content.entries()) {
    checkOneOf(`${place}[${at}]`, part.type, allowed);
    if (part.cache_control) unknown(`${place}[${at}].cache_control`);
    if (part.type === "input_image" && typeof (part.image_url ?? part.file_id) !== "string")
      refuse(
        `Invalid type for '${place}[${at}].image_url': expected an image URL, but got an object instead.`,
        { code: "invalid_type" },
      );
  }
}

function checkShape(item, place) {
  const { type, id, role, call_id } = item;
  if (FOREIGN_ITEMS.includes(type)) checkOneOf(place, type, Object.keys(REQUIRED));
  for (const field of FOREIGN_FIELDS) if (field in item) unknown(`${place}.${field}`);
  for (const field of REQUIRED[type] ?? []) if ((item[field] ?? null) === null) missing(`${place}.${field}`);
  if (id && ID_PREFIXES[type] && !id.startsWith(ID_PREFIXES[type]))
    refuse(`Invalid '${place}.id': '${id}'. Expected an ID that begins with '${ID_PREFIXES[type]}'.`, {
      param: `${place}.id`,
      code: "invalid_value",
    });
  if (call_id) checkLength(`${place}.call_id`, call_id, 64);
  if (type === "function_call" && typeof item.arguments !== "string")
    refuse(`Invalid type for '${place}.arguments': expected a string, but got an object instead.`, {
      code: "invalid_type",
    });
  if (type === "function_call_output") checkParts(`${place}.output`, item.output, INPUT_PARTS);
  if (type !== "message") return;
  checkOneOf(place, role, words("assistant system developer user"));
  checkParts(
    `${place}.content`,
    item.content,
    role === "assistant" ? ["output_text", "refusal"] : INPUT_PARTS,
  );
}

/** Returns the stem of the reply that this reasoning belongs to. */
function checkReasoning({ id, encrypted_content }, next, store) {
  if (!encrypted_content && store === false)
    refuse(
      `Item with id '${id}' not found. Items are not persisted when \`store\` is set to false. Try again with \`store\` set to true, or remove this item from your input.`,
      { param: "input" },
    );
  const [stem] = encrypted_content ? (unseal("openai", encrypted_content) ?? []) : [id.slice(3)];
  if (!stem || (id && id !== `rs_${stem}`))
    refuse(`The encrypted content for item ${id} could not be verified.`, {
      code: "invalid_encrypted_content",
    });
  if (next?.role !== "assistant" && !next?.type.endsWith("_call"))
    refuse(`Item '${id}' of type 'reasoning' was provided without its required following item.`, {
      param: "input",
    });
  return stem;
}

function checkReplay(items, store) {
  const [seen, open, asked] = [new Set(), new Set(), new Set()];
  const refuseInput = (message) => refuse(message, { param: "input" });
  let reasoned;
  for (const [at, item] of items.entries()) {
    const { type, id, call_id } = item;
    if (id && seen.has(id))
      refuseInput(
        `Duplicate item found with id ${id}. Remove duplicate items from your input and try again.`,
      );
    seen.add(id);
    if (type === "reasoning") reasoned = checkReasoning(item, items[at + 1], store);
    const needed = reasoningOf(id);
    if (needed && needed !== reasoned)
      refuseInput(
        `Item '${id}' of type '${type}' was provided without its required 'reasoning' item: 'rs_${needed}'.`,
      );
    if (type === "function_call") [open, asked].forEach((calls) => calls.add(call_id));
    if (type !== "function_call_output") continue;
    if (!asked.has(call_id))
      refuseInput(`No tool call found for function call output with call_id ${call_id}.`);
    open.delete(call_id);
  }
  if (open.size > 0) refuseInput(`No tool output found for function call ${[...open][0]}.`);
}

export const isMadeStrict = ({ type, strict, parameters }) =>
  type === "function" && typeof strict !== "boolean" && Boolean(looseness(parameters));

export function checkResponses({ body, notes }) {
  checkKeys(body, PARAMETERS);
  for (const name of ["model", "input"]) if (!body[name]) missing(name);
  checkEffort("reasoning.effort", body.reasoning?.effort, body);
  if ((body.max_output_tokens ?? 16) < 16)
    refuse(
      `Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16, but got ${body.max_output_tokens} instead.`,
      { param: "max_output_tokens", code: "integer_below_min_value" },
    );
  if (body.stream_options?.include_usage) unknown("stream_options.include_usage");
  for (const [at, tool] of (body.tools ?? []).entries()) {
    if (!tool.type) missing(`tools[${at}].type`);
    if (tool.type === "function") checkFunction(`tools[${at}]`, tool);
    if (isMadeStrict(tool)) notes.push(`The schema of ${tool.name} was made strict.`);
  }
  const items = itemsOf(body);
  items.forEach((item, at) => checkShape(item, `input[${at}]`));
  checkReplay(items, body.store);
}
