// How each server tells of its models and their windows.
import { checkHeaders } from "./messages-checks.mjs";
import { claude, outputLimit } from "./names.mjs";
import { PRICES } from "./prices.mjs";
import { refuse } from "./refusal.mjs";
import { VENDORS, checkKey, refused } from "./vendors.mjs";

// What a local model was trained for. It is not the window that its server gives it.
const TRAINED_TOKENS = 262_144;
const modelsOf = (vendor) => [...vendor.models, "scripted"];

function anthropicModel(id, window) {
  const adaptive = { supported: !(claude(id) <= 4.5) };
  const levels = ["low", "medium", "high", "xhigh", "max"].map((level) => [level, adaptive]);
  return {
    type: "model",
    id,
    display_name: id,
    created_at: "2026-01-01T00:00:00Z",
    max_input_tokens: window,
    max_tokens: outputLimit(id),
    capabilities: {
      image_input: { supported: true },
      effort: { ...adaptive, ...Object.fromEntries(levels) },
      thinking: { supported: true, types: { adaptive, enabled: { supported: claude(id) <= 4.6 } } },
    },
  };
}

const EXTRAS = {
  gemini: (id) => ({ id: `models/${id}` }),
  kimi: (_id, window) => ({ context_length: window }),
  llamacpp: (_id, window) => ({ meta: { n_ctx: window, n_ctx_train: TRAINED_TOKENS } }),
  vllm: (_id, window) => ({ max_model_len: window }),
  openrouter: (id, window) => ({
    name: id,
    context_length: window,
    top_provider: { context_length: window, max_completion_tokens: Math.min(window, outputLimit(id)) },
    architecture: {
      input_modalities: id.includes("deepseek") ? ["text"] : ["text", "image"],
      output_modalities: ["text"],
    },
    supported_parameters: ["max_tokens", "tools", "tool_choice", "reasoning", "include_reasoning"],
    pricing: PRICES,
  }),
};

function entry({ name }, id, window) {
  if (name === "anthropic") return anthropicModel(id, window);
  return { id, object: "model", created: 1, owned_by: name, ...EXTRAS[name]?.(id, window) };
}

function models(state, vendor, id, headers) {
  // OpenRouter's list is public, so it proves nothing about a key.
  if (vendor.name !== "openrouter") checkKey(state, vendor, headers);
  if (vendor.name === "anthropic") checkHeaders(headers, state);
  const describe = (one) => entry(vendor, one, state.script.context_tokens);
  if (id) return describe(decodeURIComponent(id));
  const data = modelsOf(vendor).map(describe);
  if (vendor.name !== "anthropic") return { object: "list", data };
  return { data, has_more: false, first_id: data[0].id, last_id: data.at(-1).id };
}

const OWN_ROUTES = {
  "ollama /api/version": () => ({ version: "0.20.0" }),
  "ollama /api/tags": () => ({ models: modelsOf(VENDORS.ollama).map((name) => ({ name, model: name })) }),
  "ollama /api/ps": ({ loaded, script }) => ({
    models: loaded ? [{ name: loaded, model: loaded, context_length: script.context_tokens }] : [],
  }),
  "ollama /api/show": (_state, body) =>
    body?.model || body?.name
      ? {
          capabilities: ["completion", "tools", "thinking", "vision"],
          model_info: { "general.architecture": "qwen3", "qwen3.context_length": TRAINED_TOKENS },
        }
      : refuse("model is required"),
  "llamacpp /props": ({ script }) => ({
    default_generation_settings: { n_ctx: script.context_tokens },
    chat_template_caps: { supports_tools: true, supports_tool_calls: true },
    modalities: { vision: true, audio: false },
  }),
};

export function discover(state, path, headers, body) {
  const isForAnthropic = headers["x-api-key"] || headers["anthropic-version"];
  const vendor = VENDORS[state.script.vendor ?? (isForAnthropic ? "anthropic" : "openai")];
  const listing = /^\/v1\/models(?:\/(.+))?$/.exec(path);
  try {
    if (listing) return { status: 200, body: models(state, vendor, listing[1], headers) };
    const own = OWN_ROUTES[`${vendor.name} ${path}`] ?? refuse("Unknown request URL", { status: 404 });
    return { status: 200, body: own(state, body) };
  } catch (error) {
    return refused(vendor, error);
  }
}
