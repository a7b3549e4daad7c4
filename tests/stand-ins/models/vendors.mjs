// What sets each vendor apart. One with no `badKey` takes any key, and one with no `overflow`
// truncates. With `reservesOutput`, the reply's limit must fit in the window too.
import * as errors from "./errors.mjs";
import { gpt } from "./names.mjs";
import { Refusal, refuse } from "./refusal.mjs";
import { random } from "./wire.mjs";

const CHAT = ["/v1/chat/completions"];
const EVERY_API = [...CHAT, "/v1/responses", "/v1/messages"];
const isClaude = (model) => model.includes("claude");

const TRAITS = {
  anthropic: {
    paths: ["/v1/messages"],
    models: ["claude-sonnet-5-6", "claude-opus-5-5", "claude-haiku-4-5"],
    callId: () => `toolu_${random(24)}`,
    cache: () => ({ needsMark: true, writes: true }),
    badKey: () => refuse("invalid x-api-key", { status: 401 }),
    overflow: ({ input, most }) => refuse(`prompt is too long: ${input} tokens > ${most} maximum`),
  },
  openai: {
    paths: [...CHAT, "/v1/responses"],
    models: ["gpt-6.1-sol", "gpt-6-astra", "gpt-5.6-terra", "gpt-5.4", "gpt-4.1"],
    cache: (model) => ({ writes: !(gpt(model) < 5.6) }),
    badKey: (given) =>
      refuse(`Incorrect API key provided: ${given}`, { status: 401, code: "invalid_api_key" }),
    overflow({ input, most, path, model }) {
      const code = "context_length_exceeded";
      if (path === "/v1/responses")
        refuse(
          "Your input exceeds the context window of this model. Please adjust your input and try again.",
          { code, param: "input" },
        );
      const limit =
        gpt(model) >= 5
          ? "Input tokens exceed the configured limit of"
          : "This model's maximum context length is";
      refuse(`${limit} ${most} tokens. Your messages resulted in ${input} tokens.`, {
        code,
        param: "messages",
      });
    },
  },
  gemini: {
    models: ["gemini-3.8-flash", "gemini-3.1-pro-preview", "gemini-2.5-flash"],
    callId: () => `function-call-${random(19)}`,
    badKey: () => refuse("API key not valid. Please pass a valid API key."),
    overflow: ({ input, most }) =>
      refuse(`The input token count (${input}) exceeds the maximum number of tokens allowed (${most}).`),
  },
  deepseek: {
    models: ["deepseek-v4-pro", "deepseek-flash"],
    callId: (_name, index) => `call_${String(index).padStart(2, "0")}_${random(24)}`,
    reservesOutput: true,
    badKey: (given) =>
      refuse(`Authentication Fails, Your api key: ****${given.slice(-4)} is invalid`, {
        status: 401,
        type: "authentication_error",
      }),
    overflow: ({ input, reserved, most }) =>
      refuse(
        `This model's maximum context length is ${most} tokens. However, you requested ${input + reserved} tokens (${input} in the messages, ${reserved} in the completion).`,
      ),
  },
  kimi: {
    models: ["kimi-k3", "kimi-k2.7-code", "kimi-k2.6"],
    callId: (name, index) => `functions.${name}:${index}`,
    reservesOutput: true,
    badKey: () => refuse("Invalid Authentication", { status: 401, type: "invalid_authentication_error" }),
    overflow: ({ input, reserved, most }) =>
      refuse(
        `Invalid request: Your request exceeded model token limit: ${most} (requested: ${input + reserved})`,
      ),
  },
  openrouter: {
    paths: EVERY_API,
    models: ["anthropic/claude-sonnet-5.6", "openai/gpt-6.1-sol", "deepseek/deepseek-v4-pro"],
    callId: (_name, _index, model) => `${isClaude(model) ? "toolu" : "call"}_${random(24)}`,
    cache: (model) => ({ needsMark: isClaude(model), writes: isClaude(model) }),
    reservesOutput: true,
    badKey: () => refuse("User not found.", { status: 401 }),
    overflow: ({ input, reserved, most }) =>
      refuse(
        `This endpoint's maximum context length is ${most} tokens. However, you requested about ${input + reserved} tokens (${input} of text input, ${reserved} in the output).`,
      ),
  },
  ollama: {
    paths: EVERY_API,
    models: ["qwen3:8b", "gpt-oss:20b"],
    callId: () => `call_${random(8)}`,
    cache: () => ({ reads: false }),
  },
  llamacpp: {
    paths: EVERY_API,
    models: ["granite-4.0-350m-Q8_0.gguf"],
    callId: () => random(32),
    overflow: ({ input, most }) =>
      refuse(
        `request (${input} tokens) exceeds the available context size (${most} tokens), try increasing it`,
        { type: "exceed_context_size_error", n_prompt_tokens: input, n_ctx: most },
      ),
  },
  vllm: {
    paths: EVERY_API,
    models: ["Qwen/Qwen3-8B"],
    callId: () => `chatcmpl-tool-${random(32)}`,
    reservesOutput: true,
    overflow: ({ input, reserved, most }) =>
      refuse(
        `This model's maximum context length is ${most} tokens. However, you requested ${reserved} output tokens and your prompt contains ${input} input tokens, for a total of ${input + reserved} tokens.`,
        { param: "input_tokens" },
      ),
  },
};

const USUAL = { paths: CHAT, callId: () => `call_${random(24)}` };
const ERRORS = { ...errors };

export const VENDORS = Object.fromEntries(
  Object.entries(TRAITS).map(([name, traits]) => [name, { ...USUAL, ...traits, name, error: ERRORS[name] }]),
);

export function checkKey({ key }, vendor, headers) {
  const bearer = headers.authorization?.replace(/^Bearer /, "");
  const given = (vendor.paths.includes("/v1/messages") && headers["x-api-key"]) || bearer || "";
  if (given !== key) vendor.badKey?.(given);
}

export function refused(vendor, error) {
  if (!(error instanceof Refusal)) throw error;
  const { status, message, details } = error;
  return { status, body: vendor.error(status, message, details), refusal: message };
}
