import assert from "node:assert/strict";
import { test } from "node:test";

import { SCHEMA, WORK, edited, standIn, user } from "./harness.mjs";

const PATH = "/v1/chat/completions";
const PICTURE = [{ type: "image_url", image_url: { url: "data:image/png;base64,AAAA" } }];
const FIRST = {
  model: "scripted",
  stream_options: { include_usage: true },
  tools: [{ type: "function", function: { name: "read", parameters: SCHEMA } }],
  messages: [user("Go")],
};

/** The request that follows one reply. The SDK keeps only the last piece of fields that it does not know. */
async function secondTurn(t, vendor, reply = WORK) {
  const model = await standIn(t, { vendor, replies: [reply] });
  const stream = model.openai.chat.completions.stream(FIRST);
  const deltas = [];
  for await (const { choices } of stream) deltas.push(choices[0]?.delta ?? {});
  const { content, tool_calls } = await stream.finalMessage();
  assert.deepEqual([content, tool_calls[1].function.arguments], [WORK.text, '{"path":"b"}']);
  const said = { role: "assistant", content, tool_calls };
  for (const delta of deltas)
    for (const field of ["reasoning", "reasoning_content"])
      if (field in delta) said[field] = (said[field] ?? "") + delta[field];
  const results = tool_calls.map(({ id }) => ({ role: "tool", tool_call_id: id, content: "ok" }));
  return { model, deltas, said, body: { ...FIRST, messages: [...FIRST.messages, said, ...results] } };
}

test("OpenAI refuses broken pairs, long ids and what it does not know", async (t) => {
  const { model, body } = await secondTurn(t, "openai");
  await model.contrasts(PATH, body, [
    ["must be followed by tool messages", ({ messages }) => messages.pop()],
    ["must be followed by tool messages", ({ messages }) => messages.splice(3, 0, user("Steer"))],
    ["must be a response to", ({ messages }) => messages.splice(1, 1)],
    ["empty array", ({ messages }) => (messages[1].tool_calls = [])],
    ["got null", ({ messages }) => messages.push({ role: "assistant", content: null })],
    ["maximum length 40", ({ messages }) => (messages[1].tool_calls[0].id = "c".repeat(41))],
    ["only allowed for messages with role 'user'", ({ messages }) => (messages[2].content = PICTURE)],
    ["messages[1].reasoning_content", ({ messages }) => (messages[1].reasoning_content = "")],
    ["Unknown parameter: 'cache_control'", (one) => (one.cache_control = {})],
    ["max_tokens is too large", (one) => (one.max_completion_tokens = 200_000)],
  ]);
  await model.passes(PATH, { ...body, messages: [...body.messages, user(PICTURE)] });
});

test("new GPT models take tools only without reasoning", async (t) => {
  const model = await standIn(t);
  const wording = "Function tools with reasoning_effort are not supported";
  await model.contrasts(PATH, { ...FIRST, model: "gpt-5.4" }, [
    [wording, (body) => (body.reasoning_effort = "low")],
    [wording, (body) => (body.model = "gpt-5.6-terra")],
    ["Use 'max_completion_tokens'", (body) => (body.max_tokens = 100)],
  ]);
  await model.contrasts(PATH, { ...FIRST, model: "gpt-6-sol", reasoning_effort: "none" }, [
    ['"param":"reasoning_effort"', (body) => delete body.reasoning_effort],
    ["'none' is not supported", (body) => (body.model = "gpt-6-astra")],
    ["'none' is not supported", (body) => (body.model = "gpt-6.1-sol")],
  ]);
});

test("Gemini wants its signature back within the turn", async (t) => {
  const { model, body } = await secondTurn(t, "gemini", { ...WORK, thinking: undefined });
  const sign = (thought_signature) => (one) =>
    (one.messages[1].tool_calls[0].extra_content = { google: { thought_signature } });
  await model.contrasts(PATH, body, [
    ['[{"error":{"code":400,"message":"Function call is missing a thought_signature', sign(undefined)],
    ["Corrupted thought signature", sign("Zm9yZWlnbg==")],
    ["Unknown name", (one) => (one.store = false)],
  ]);
  await model.passes(PATH, edited(body, sign("skip_thought_signature_validator")));
  await model.passes(
    PATH,
    edited(body, (one) => [sign(undefined)(one), one.messages.push(user("More"))]),
  );
});

test("DeepSeek wants even empty reasoning back, and no pictures", async (t) => {
  const { model, body, said } = await secondTurn(t, "deepseek", { ...WORK, thinking: undefined });
  assert.equal(said.reasoning_content, "");
  await model.contrasts(PATH, body, [
    ["must be passed back", ({ messages }) => delete messages[1].reasoning_content],
    [
      "must be passed back",
      ({ messages }) => messages.push({ role: "assistant", content: "Done" }, user("More")),
    ],
    ["unknown variant `image_url`", ({ messages }) => messages.push(user(PICTURE))],
    ["unknown variant `developer`", ({ messages }) => (messages[0].role = "developer")],
  ]);
});

test("Kimi wants its reasoning back, and repeats its ids", async (t) => {
  const { model, body, said } = await secondTurn(t, "kimi");
  assert.deepEqual([said.reasoning_content, said.tool_calls[1].id], [WORK.thinking, "functions.read:1"]);
  await model.contrasts(PATH, { ...body, messages: [...body.messages, ...body.messages.slice(1)] }, [
    [
      "reasoning_content is missing in assistant tool call message",
      ({ messages }) => delete messages[1].reasoning_content,
    ],
    ["must not be empty", ({ messages }) => messages.push({ role: "assistant", content: "" })],
  ]);
});

test("OpenRouter wants its pieces joined and signed", async (t) => {
  const { model, body, said, deltas } = await secondTurn(t, "openrouter");
  const details = deltas.flatMap((delta) => delta.reasoning_details ?? []);
  said.reasoning_details = [{ ...details.at(-1), text: details.map(({ text }) => text ?? "").join("") }];
  await model.contrasts(PATH, body, [
    ["Invalid `signature`", ({ messages }) => (messages[1].reasoning_details = details)],
    ["Invalid `signature`", ({ messages }) => delete messages[1].reasoning_details[0].signature],
  ]);
});

test("OpenRouter always tells the cost, and caches Claude only on request", async (t) => {
  const model = await standIn(t, { vendor: "openrouter", caches: true });
  const repeated = async (more) => {
    const body = { ...FIRST, stream_options: undefined, ...more };
    await model.passes(PATH, body);
    const { usage } = (await model.passes(PATH, body)).events.at(-1);
    assert.ok(usage.cost > 0);
    return usage.prompt_tokens_details.cached_tokens > 0;
  };
  assert.equal(await repeated({ model: "openai/gpt-6.1-sol" }), true);
  assert.equal(await repeated({ model: "anthropic/claude-sonnet-5.6" }), false);
  assert.equal(
    await repeated({ model: "anthropic/claude-sonnet-5.6", cache_control: { type: "ephemeral" } }),
    true,
  );
});

test("Ollama thinks in `reasoning`, and a foreign field that it lets pass is noted", async (t) => {
  const { model, body, said } = await secondTurn(t, "ollama");
  assert.equal(said.reasoning, WORK.thinking);
  await model.passes(PATH, body);
  assert.equal((await model.last()).notes, undefined);
  await model.passes(
    PATH,
    edited(body, ({ messages }) => (messages[1].reasoning_content = "")),
  );
  assert.match((await model.last()).notes[0], /another vendor's/);
});
