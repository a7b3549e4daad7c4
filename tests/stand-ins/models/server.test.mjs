import assert from "node:assert/strict";
import { test } from "node:test";

import { HEADERS, standIn, user } from "./harness.mjs";

const CHAT = "/v1/chat/completions";
const chat = (...messages) => ({ model: "scripted", stream_options: { include_usage: true }, messages });
const BODIES = {
  [CHAT]: (text) => chat(user(text)),
  "/v1/messages": (text) => ({ model: "scripted", max_tokens: 9, messages: [user(text)] }),
  "/v1/responses": (text) => ({ model: "scripted", input: text }),
};
const promptTokens = ({ events }) => events.at(-1).usage.prompt_tokens;

test("each vendor words an overflow in its own way", async (t) => {
  const model = await standIn(t, { context_tokens: 100 });
  for (const [vendor, path, wording] of [
    ["anthropic", "/v1/messages", "prompt is too long"],
    ["openai", "/v1/responses", "Your input exceeds the context window"],
    ["openai", CHAT, "context_length_exceeded"],
    ["gemini", CHAT, "exceeds the maximum number of tokens allowed"],
    ["deepseek", CHAT, "maximum context length is 100"],
    ["kimi", CHAT, "exceeded model token limit"],
    ["openrouter", CHAT, "maximum context length is 100"],
    ["llamacpp", CHAT, '"n_ctx":100'],
    ["vllm", CHAT, "This model's maximum context length is 100 tokens"],
  ]) {
    await model.script({ vendor });
    await model.passes(path, BODIES[path]("Short"));
    await model.refuses(path, BODIES[path]("Long".repeat(100)), wording);
  }
  await model.refuses(CHAT, { ...chat(user("Short")), max_tokens: 100 }, "100 output tokens");
});

test("Ollama truncates in silence, and tells its window once loaded", async (t) => {
  const model = await standIn(t, { vendor: "ollama", context_tokens: 100 });
  assert.deepEqual((await model.ask("/api/ps")).json.models, []);
  const long = await model.passes(CHAT, chat(user("Long".repeat(100)), user("Short")), { headers: {} });
  assert.equal(promptTokens(long), promptTokens(await model.passes(CHAT, chat(user("Short")))));
  assert.equal((await model.ask("/api/ps")).json.models[0].context_length, 100);
  assert.ok((await model.ask("/api/show", { model: "scripted" })).json.capabilities.includes("tools"));
});

test("each server tells its window on its own routes, which are not recorded", async (t) => {
  const model = await standIn(t, { context_tokens: 4321 });
  assert.equal((await model.anthropic.models.retrieve("claude-sonnet-5-6")).max_input_tokens, 4321);
  assert.equal((await model.anthropic.models.list()).data.at(-1).id, "scripted");
  assert.match((await model.openai.models.list()).data[0].id, /^gpt/);
  await model.refuses("/v1/models", null, "invalid_api_key", { status: 401, headers: {} });
  await model.refuses("/props", null, "Unknown request URL", { status: 404 });
  for (const [vendor, path, window] of [
    ["openrouter", "/v1/models", ({ data }) => data[0].context_length],
    ["vllm", "/v1/models", ({ data }) => data[0].max_model_len],
    ["llamacpp", "/v1/models", ({ data }) => data[0].meta.n_ctx],
    ["llamacpp", "/props", (props) => props.default_generation_settings.n_ctx],
  ]) {
    await model.script({ vendor });
    assert.equal(window((await model.ask(path)).json), 4321);
  }
  assert.equal(await model.last(), undefined);
});

test("a picture counts as 1000 tokens, whatever its size", async (t) => {
  const model = await standIn(t);
  const body = (data) =>
    chat(user([{ type: "image_url", image_url: { url: `data:image/png;base64,${data}` } }]));
  const answer = await model.passes(CHAT, body("A".repeat(40_000)));
  assert.equal(promptTokens(answer), Math.ceil(JSON.stringify(body("")).length / 4) + 1000);
});

test("a request for a summary takes no reply", async (t) => {
  const model = await standIn(t, { summary: "In short.", replies: [{ text: "Kept." }] });
  for (const [path, body] of Object.entries(BODIES))
    assert.match((await model.ask(path, body("<summary_request>"))).text, /In short\./);
  assert.match((await model.ask(CHAT, chat(user("Go")))).text, /Kept\./);
});

test("requests are recorded with how they were answered", async (t) => {
  const body = { error: { type: "insufficient_quota" } };
  const model = await standIn(t, { vendor: "gemini", replies: [{ status: 429, body }] });
  assert.deepEqual((await model.ask(CHAT, chat(user("Go")))).json, body);
  await model.refuses("/v1/responses", {}, "NOT_FOUND", { status: 404 });
  await model.refuses(CHAT, { model: "scripted", messages: [null] }, "malformed", {
    headers: HEADERS.openai,
  });
  const seen = (await model.ask("/requests")).json.map(({ path, status, refusal }) => [
    path,
    status,
    Boolean(refusal),
  ]);
  assert.deepEqual(seen, [
    [CHAT, 429, false],
    ["/v1/responses", 404, true],
    [CHAT, 400, true],
  ]);
});
