// What chat completions refuse: on every server, and on each vendor's own.
import { gemini, gpt, outputLimit } from "./names.mjs";
import {
  checkEffort,
  checkFunction,
  checkKeys,
  checkLength,
  checkOneOf,
  missing,
  unknown,
  unsupported,
} from "./openai-checks.mjs";
import { refuse } from "./refusal.mjs";
import { digest, parts, strayKey, unseal, words } from "./wire.mjs";

const SHARED_PARAMETERS = words(`model messages tools tool_choice parallel_tool_calls stream stream_options
  max_tokens max_completion_tokens reasoning_effort temperature top_p n stop presence_penalty response_format
  modalities audio service_tier user web_search_options`);
const OPENAI_PARAMETERS = words(`store metadata seed frequency_penalty logit_bias logprobs top_logprobs
  function_call functions moderation prediction prompt_cache_key prompt_cache_options prompt_cache_retention
  safety_identifier verbosity`);
const EXTRA_FIELDS = {
  extra_content: ["gemini"],
  reasoning_content: ["deepseek", "kimi", "llamacpp"],
  reasoning_details: ["openrouter"],
  reasoning: ["openrouter", "ollama", "vllm"],
};
const UNSIGNED = ["skip_thought_signature_validator", "context_engineering_is_the_way_to_go"];

const callsOf = (message) => message.tool_calls ?? [];
const hasPicture = (message) => parts(message).some(({ type }) => type === "image_url");
const isThinking = (body) => body.thinking?.type !== "disabled";
const lacksReasoning = (message) =>
  message.role === "assistant" && typeof message.reasoning_content !== "string";

function foreignFields(messages, { name }) {
  const within = (place, object) =>
    Object.keys(object)
      .filter((key) => EXTRA_FIELDS[key]?.includes(name) === false)
      .map((key) => `${place}.${key}`);
  return messages.flatMap((message, at) => [
    ...within(`messages[${at}]`, message),
    ...callsOf(message).flatMap((call, index) => within(`messages[${at}].tool_calls[${index}]`, call)),
  ]);
}

function checkMessage(message, at) {
  const place = `messages[${at}]`;
  checkOneOf(`${place}.role`, message.role, words("system assistant user tool developer"));
  if (message.tool_calls?.length === 0)
    refuse(
      `Invalid '${place}.tool_calls': empty array. Expected an array with minimum length 1, but got an empty array instead.`,
      { param: `${place}.tool_calls`, code: "empty_array" },
    );
  if ((message.content ?? null) === null && !message.tool_calls && !message.refusal)
    refuse("Invalid value for 'content': expected a string, got null.", { param: `${place}.content` });
  for (const [index, { type }] of parts(message).entries())
    checkOneOf(`${place}.content[${index}].type`, type, words("text image_url input_audio refusal file"));
  if (message.role !== "user" && hasPicture(message))
    refuse(
      `Invalid '${place}'. Image URLs are only allowed for messages with role 'user', but this message with role '${message.role}' contains an image URL.`,
      { param: place, code: "invalid_value" },
    );
  for (const [index, call] of callsOf(message).entries())
    if (typeof call.function.arguments !== "string")
      refuse(
        `Invalid type for '${place}.tool_calls[${index}].function.arguments': expected a string, but got an object instead.`,
        { code: "invalid_type" },
      );
}

function checkPairs(messages) {
  let open = [];
  for (const message of messages) {
    if (message.role !== "tool" && open.length > 0) break;
    if (message.role !== "tool") open = callsOf(message).map(({ id }) => id);
    else if (open.includes(message.tool_call_id)) open = open.filter((id) => id !== message.tool_call_id);
    else
      refuse(
        "Invalid parameter: messages with role 'tool' must be a response to a preceeding message with 'tool_calls'.",
        { param: "messages" },
      );
  }
  if (open.length > 0)
    refuse(
      `An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. The following tool_call_ids did not have response messages: ${open.join(", ")}`,
      { param: "messages" },
    );
}

const OWN_CHECKS = {
  openai(body, [foreign]) {
    const { model, messages, tools, reasoning_effort: effort } = body;
    checkKeys(body, [...SHARED_PARAMETERS, ...OPENAI_PARAMETERS]);
    if (foreign) unknown(foreign);
    checkEffort("reasoning_effort", effort, body);
    if (tools?.length === 0) refuse("Invalid 'tools': empty array.", { param: "tools", code: "empty_array" });
    if (tools && effort !== "none" && gpt(model) >= (effort ? 5.4 : 5.6))
      refuse(
        `Function tools with reasoning_effort are not supported for ${model} in /v1/chat/completions. Please use /v1/responses instead.`,
        { param: "reasoning_effort" },
      );
    if (body.max_tokens && gpt(model) >= 5)
      unsupported("max_tokens", " Use 'max_completion_tokens' instead.");
    const asked = body.max_completion_tokens ?? body.max_tokens;
    if (asked > outputLimit(model))
      refuse(
        `max_tokens is too large: ${asked}. This model supports at most ${outputLimit(model)} completion tokens, whereas you provided ${asked}.`,
        { param: "max_tokens", code: "invalid_value" },
      );
    for (const [at, message] of messages.entries())
      callsOf(message).forEach(({ id }, index) =>
        checkLength(`messages[${at}].tool_calls[${index}].id`, id, 40),
      );
  },

  gemini(body) {
    const stray = strayKey(body, [...SHARED_PARAMETERS, "extra_body"]);
    if (stray) refuse(`Invalid JSON payload received. Unknown name "${stray}": Cannot find field.`);
    // Only the turn since the person last spoke must be signed.
    const turn = body.messages.findLastIndex(({ role }) => role === "user");
    for (const [at, message] of body.messages.entries()) {
      const [call] = callsOf(message);
      const signature = call?.extra_content?.google?.thought_signature;
      if (signature && !UNSIGNED.includes(signature) && !unseal("gemini", signature))
        refuse("Corrupted thought signature.");
      if (call && !signature && at > turn && !(gemini(body.model) < 3))
        refuse(
          `Function call is missing a thought_signature in functionCall parts. This is required for tools to work correctly. Additional data, function call \`default_api:${call.function.name}\` , position ${at + 1}.`,
        );
    }
  },

  deepseek(body) {
    for (const [at, message] of body.messages.entries()) {
      const variant = (name, expected) =>
        refuse(
          `Failed to deserialize the JSON body into the target type: messages[${at}]: unknown variant \`${name}\`, expected ${expected}`,
        );
      if (message.role === "developer") variant("developer", "one of `system`, `user`, `assistant`, `tool`");
      if (hasPicture(message) && body.model !== "deepseek-flash") variant("image_url", "`text`");
      if (isThinking(body) && lacksReasoning(message) && (message.tool_calls || body.tools?.length))
        refuse("The `reasoning_content` in the thinking mode must be passed back to the API.");
    }
    const most = outputLimit("deepseek");
    if (body.max_tokens > most)
      refuse(`Invalid max_tokens value, the valid range of max_tokens is [1, ${most}]`);
  },

  kimi(body) {
    for (const [at, message] of body.messages.entries()) {
      if (message.role === "assistant" && !message.tool_calls && !message.content?.length)
        refuse(`Invalid request: the message at position ${at} with role 'assistant' must not be empty`);
      if (isThinking(body) && message.tool_calls && lacksReasoning(message))
        refuse(
          `thinking is enabled but reasoning_content is missing in assistant tool call message at index ${at}`,
        );
    }
  },

  openrouter({ messages }) {
    for (const [at, { reasoning_details }] of messages.entries()) {
      for (const [index, { type, text = "", signature }] of (reasoning_details ?? []).entries()) {
        if (type !== "reasoning.text" || unseal("openrouter", signature)?.[0] === digest(text)) continue;
        const message = `messages.${at}.content.${index}: Invalid \`signature\` in \`thinking\` block`;
        const raw = JSON.stringify({ type: "error", error: { type: "invalid_request_error", message } });
        refuse("Provider returned error", { metadata: { raw, provider_name: "Anthropic" } });
      }
    }
  },
};

export function checkChat({ body, vendor, notes }) {
  if (!body.model) refuse("you must provide a model parameter");
  if (!body.messages?.length) missing("messages");
  for (const [at, tool] of (body.tools ?? []).entries())
    if (tool.type !== "custom")
      checkFunction(`tools[${at}].function`, tool.function ?? missing(`tools[${at}].function`));
  const foreign = foreignFields(body.messages, vendor);
  OWN_CHECKS[vendor.name]?.(body, foreign);
  body.messages.forEach(checkMessage);
  checkPairs(body.messages);
  notes.push(...foreign.map((place) => `${place} is another vendor's field.`));
}
