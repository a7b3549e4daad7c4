// What Anthropic's Messages API refuses.
import { checkThinking } from "./messages-thinking.mjs";
import { cannotStopThinking, claude, outputLimit } from "./names.mjs";
import { refuse } from "./refusal.mjs";
import { isObject, parts, words } from "./wire.mjs";

const NEWEST_VERSION = "2026-10-21";
const PARAMETERS = words(`model max_tokens messages system tools tool_choice thinking output_config stream
  cache_control container diagnostics inference_geo metadata service_tier stop_sequences temperature top_k top_p`);
const BLOCK_FIELDS = {
  text: words("type text citations cache_control"),
  image: words("type source transformations cache_control"),
  thinking: words("type thinking signature"),
  redacted_thinking: words("type data"),
  tool_use: words("type id name input caller toolset_name cache_control"),
  tool_result: words("type tool_use_id content is_error toolset_name cache_control"),
};
const FOREIGN_FIELDS = words(`reasoning reasoning_effort reasoning_content reasoning_details extra_content
  stream_options max_completion_tokens max_output_tokens store include tool_calls phase encrypted_content`);
const FOREIGN_BLOCKS = words("image_url input_text input_image output_text reasoning function_call");
const MEDIA_TYPES = words("image/jpeg image/png image/gif image/webp");
const EFFORTS = words("low medium high xhigh max");

const extra = (place) => refuse(`${place}: Extra inputs are not permitted`);

export function checkHeaders(headers, { script }) {
  const version = headers["anthropic-version"] ?? refuse("anthropic-version: header is required");
  if (!/^\d{4}-\d\d-\d\d$/.test(version) || version > NEWEST_VERSION)
    refuse(`anthropic-version: "${version}" is not a valid version`);
  if (script.workspaces && !headers["anthropic-workspace-id"]?.startsWith("wrkspc_"))
    refuse("anthropic-workspace-id is required when the key belongs to several workspaces");
}

/** Betas bring fields that are not known here, so with one only other vendors' fields are refused. */
function checkFields(place, object, known, betas) {
  const isStray = (key) => !known.includes(key) && (!betas || FOREIGN_FIELDS.includes(key));
  const stray = Object.keys(object).find(isStray);
  if (stray) extra(place + stray);
}

function checkBetas({ thinking, compaction, context_management }, betas = "") {
  if (compaction && !betas.includes("compact-2026-09-04")) extra("compaction");
  if (context_management && !betas.includes("context-management-2025-06-27")) extra("context_management");
  if (thinking?.block_binding && !betas.includes("thinking-binding-controls-2026-08-01"))
    extra(`thinking.${thinking.type}.block_binding`);
  const displays = [
    "summarized",
    "omitted",
    betas.includes("thinking-display-updates-2026-08-18") && "updates",
  ];
  if (thinking?.display && !displays.includes(thinking.display))
    refuse(`thinking.${thinking.type}.display: Input should be 'summarized' or 'omitted'`);
}

function checkSettings({ model, max_tokens, thinking, output_config, tool_choice, temperature }) {
  const [type, effort, most] = [thinking?.type, output_config?.effort, outputLimit(model)];
  if (max_tokens > most)
    refuse(
      `max_tokens: ${max_tokens} > ${most}, which is the maximum allowed number of output tokens for ${model}`,
    );
  if (type === "adaptive" && claude(model) <= 4.5) refuse("adaptive thinking is not supported on this model");
  if (
    (type === "enabled" && claude(model) >= 4.7) ||
    (type && type !== "adaptive" && cannotStopThinking(model))
  )
    refuse(
      `"thinking.type.${type}" is not supported for this model. Use "thinking.type.adaptive" and "output_config.effort" to control thinking behavior.`,
    );
  if (type === "enabled" && !(thinking.budget_tokens >= 1024))
    refuse("thinking.enabled.budget_tokens: Input should be greater than or equal to 1024");
  if (type === "enabled" && thinking.budget_tokens >= max_tokens)
    refuse("`max_tokens` must be greater than `thinking.budget_tokens`.");
  if (effort && !EFFORTS.includes(effort))
    refuse("output_config.effort: Input should be 'low', 'medium', 'high', 'xhigh' or 'max'");
  if (effort && claude(model) <= 4.5 && !model.includes("opus-4-5"))
    refuse("This model does not support the effort parameter.");
  if (tool_choice && !isObject(tool_choice)) refuse("tool_choice: Input should be a valid dictionary");
  if (["any", "tool"].includes(tool_choice?.type) && (cannotStopThinking(model) || type === "enabled"))
    refuse('tool_choice: type "tool" and "any" are not supported for this model.');
  if ((temperature ?? 1) !== 1 && (claude(model) >= 4.7 || type === "enabled" || type === "adaptive"))
    refuse("`temperature` may only be set to 1 when thinking is enabled or in adaptive mode.");
}

function checkTools(tools) {
  for (const [at, { type = "custom", name, input_schema }] of tools.entries()) {
    if (type === "function")
      refuse(`tools.${at}: Input tag 'function' found using 'type' does not match any of the expected tags`);
    if (type !== "custom") continue;
    if (!/^[\w-]{1,128}$/.test(name ?? ""))
      refuse(`tools.${at}.custom.name: String should match pattern '^[a-zA-Z0-9_-]{1,128}$'`);
    if (input_schema?.type !== "object")
      refuse(`tools.${at}.custom.input_schema.type: Input should be 'object'`);
    if (input_schema.oneOf || input_schema.allOf || input_schema.anyOf)
      refuse(
        `tools.${at}.custom.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level`,
      );
  }
  if (new Set(tools.map(({ name }) => name)).size < tools.length) refuse("tools: Tool names must be unique.");
}

function checkBlock(place, block, betas) {
  const { type, text, source, id, input, content } = block;
  if (FOREIGN_BLOCKS.includes(type))
    refuse(`${place}: Input tag '${type}' found using 'type' does not match any of the expected tags`);
  if (BLOCK_FIELDS[type]) checkFields(`${place}.${type}.`, block, BLOCK_FIELDS[type], betas);
  if (type === "text" && text === "") refuse("messages: text content blocks must be non-empty");
  if (type === "text" && !text.trim())
    refuse("messages: text content blocks must contain non-whitespace text");
  if (type === "image" && source.type === "base64" && !MEDIA_TYPES.includes(source.media_type))
    refuse(
      `${place}.image.source.base64.media_type: Input should be 'image/jpeg', 'image/png', 'image/gif' or 'image/webp'`,
    );
  if (type === "thinking" && block.cache_control) extra(`${place}.thinking.cache_control`);
  if (type === "tool_use" && !/^[\w-]+$/.test(id ?? ""))
    refuse(`${place}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'`);
  if (type === "tool_use" && !isObject(input))
    refuse(`${place}.tool_use.input: Input should be a valid dictionary`);
  if (type !== "tool_result") return;
  if (block.is_error && !content?.length)
    refuse(`${place}.tool_result: content cannot be empty if \`is_error\` is true`);
  if (Array.isArray(content))
    content.forEach((inner, at) => checkBlock(`${place}.tool_result.content.${at}`, inner, betas));
}

function checkMessage(message, at, betas) {
  const { role, content } = message;
  if (!["user", "assistant", "system"].includes(role))
    refuse(`messages: Unexpected role "${role}". Allowed roles are "user" or "assistant"`);
  checkFields(`messages.${at}.`, message, ["role", "content"], betas);
  if (!content?.length && role !== "system")
    refuse(
      `messages.${at}: all messages must have non-empty content except for the optional final assistant message`,
    );
  parts(message).forEach((block, index) => checkBlock(`messages.${at}.content.${index}`, block, betas));
}

/** Messages of one role in a row are one turn, and results must open the turn after their calls. */
function checkPairs(messages) {
  const used = new Set();
  let [open, askedAt] = [[], 0];
  const unanswered = () =>
    refuse(
      `messages.${askedAt}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${open.join(", ")}. Each \`tool_use\` block must have a corresponding \`tool_result\` block in the next message.`,
    );
  for (const [at, message] of messages.entries()) {
    for (const [index, { type, id, tool_use_id }] of parts(message).entries()) {
      const place = `messages.${at}.content.${index}`;
      const isStillAsking = messages.slice(askedAt, at + 1).every(({ role }) => role === "assistant");
      if (type === "tool_result" && !open.includes(tool_use_id))
        refuse(
          `${place}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${tool_use_id}. Each \`tool_result\` block must have a corresponding \`tool_use\` block in the previous message.`,
        );
      if (type === "tool_result") open = open.filter((one) => one !== tool_use_id);
      else if (open.length > 0 && !isStillAsking) unanswered();
      if (type !== "tool_use") continue;
      if (used.has(id)) refuse(`${place}: \`tool_use\` ids must be unique`);
      used.add(id);
      [open, askedAt] = [[...open, id], at];
    }
  }
  if (open.length > 0) unanswered();
}

function checkMarks(body) {
  const blocks = [...parts({ content: body.system }), ...body.messages.flatMap(parts)];
  const marks = [body, ...(body.tools ?? []), ...blocks].filter((one) => one.cache_control).length;
  if (marks > 4) refuse(`A maximum of 4 blocks with cache_control may be provided. Found ${marks}.`);
}

export function checkMessages({ headers, body }, state) {
  const { model, messages } = body;
  const betas = headers["anthropic-beta"];
  checkHeaders(headers, state);
  for (const name of ["model", "max_tokens", "messages"]) if (!body[name]) refuse(`${name}: Field required`);
  checkFields("", body, PARAMETERS, betas);
  checkBetas(body, betas);
  checkSettings(body);
  checkTools(body.tools ?? []);
  if (messages.length === 0) refuse("messages: at least one message is required");
  if (messages[0].role !== "user" && parts(messages[0])[0]?.type !== "compaction")
    refuse('messages: first message must use the "user" role');
  messages.forEach((message, at) => checkMessage(message, at, betas));
  checkPairs(messages);
  checkMarks(body);
  const mayEndOnAssistant = claude(model) <= 4.5 || state.paused || body.compaction;
  if (messages.at(-1).role === "assistant" && !mayEndOnAssistant)
    refuse(
      "This model does not support assistant message prefill. The conversation must end with a user message.",
    );
  checkThinking(body);
}
