// The body of each vendor's errors.
import { random } from "./wire.mjs";

const ANTHROPIC_TYPES = {
  400: "invalid_request_error",
  401: "authentication_error",
  402: "billing_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  529: "overloaded_error",
};

const GOOGLE_STATUSES = {
  400: "INVALID_ARGUMENT",
  401: "UNAUTHENTICATED",
  403: "PERMISSION_DENIED",
  404: "NOT_FOUND",
  429: "RESOURCE_EXHAUSTED",
  503: "UNAVAILABLE",
};

const blame = (status) => (status < 500 ? "invalid_request_error" : "server_error");

export const anthropic = (status, message) => ({
  type: "error",
  error: { type: ANTHROPIC_TYPES[status] ?? "api_error", message },
  request_id: `req_${random(24)}`,
});

export const openai = (status, message, details) => ({
  error: {
    message,
    type: status === 429 ? "requests" : blame(status),
    param: null,
    code: status === 429 ? "rate_limit_exceeded" : null,
    ...details,
  },
});

export const gemini = (code, message) => [
  { error: { code, message, status: GOOGLE_STATUSES[code] ?? "INTERNAL" } },
];

export const deepseek = (status, message, { type }) => ({
  error: { message, type: type ?? blame(status), param: null, code: blame(status) },
});

export const kimi = (status, message, { type }) => ({
  error: { message, type: type ?? (status === 429 ? "rate_limit_reached_error" : blame(status)) },
});

export const openrouter = (code, message, { metadata }) => ({ error: { message, code, metadata } });

export const ollama = (status, message) => ({
  error: { message, type: status === 400 ? blame(status) : "api_error", param: null, code: null },
});

export const llamacpp = (code, message, { type, n_prompt_tokens, n_ctx }) => ({
  error: { code, message, type: type ?? blame(code), n_prompt_tokens, n_ctx },
});

export const vllm = (code, message, { param = null }) => ({
  error: { message, type: code < 500 ? "BadRequestError" : "InternalServerError", param, code },
});
