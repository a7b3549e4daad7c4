import assert from "node:assert/strict";
import { test } from "node:test";

import { SCHEMA, WORK, edited, standIn, user } from "./harness.mjs";

const PATH = "/v1/responses";
const FIRST = {
  model: "gpt-6.1-sol",
  store: false,
  reasoning: { effort: "low", summary: "auto" },
  tools: [{ type: "function", name: "read", parameters: SCHEMA, strict: false }],
  input: [user([{ type: "input_text", text: "Go" }])],
};

async function read(model, body, reply) {
  await model.script({ replies: [reply] });
  return model.openai.responses.stream(body).finalResponse();
}

test("the SDK reads reasoning, phases, endings and usage", async (t) => {
  const model = await standIn(t);
  const { output, usage } = await read(model, FIRST, { ...WORK, usage: { input: 90, cache_read: 60 } });
  assert.deepEqual(
    output.map(({ type }) => type),
    ["reasoning", "message", "function_call", "function_call"],
  );
  assert.deepEqual([output[0].summary[0].text, output[1].phase], [WORK.thinking, "commentary"]);
  assert.deepEqual([usage.input_tokens, usage.input_tokens_details.cached_tokens], [90, 60]);
  assert.deepEqual((await read(model, { ...FIRST, reasoning: {} }, WORK)).output[0].summary, []);
  assert.equal((await read(model, FIRST, { too_long: true })).incomplete_details.reason, "max_output_tokens");
  assert.equal(
    (await read(model, FIRST, { stop: "content_filter" })).incomplete_details.reason,
    "content_filter",
  );
  assert.equal((await read(model, FIRST, { stop: "refusal" })).output[0].content[0].type, "refusal");
});

test("an error in the stream takes each of its three forms", async (t) => {
  const model = await standIn(t);
  const last = async (error) => (await model.passes(PATH, FIRST, { reply: { error } })).events.at(-1);
  const error = { code: "slow_down", message: "Wait" };
  assert.deepEqual((await last(error)).response.error, error);
  assert.equal((await last({ type: "error", ...error })).code, error.code);
  assert.deepEqual((await last({ error })).error, error);
});

test("items must come back whole and in order", async (t) => {
  const model = await standIn(t);
  const { events } = await model.passes(PATH, FIRST, { reply: WORK });
  const items = (type) =>
    events.filter((event) => event.type === `response.output_item.${type}`).map(({ item }) => item);
  const outputs = items("done").flatMap(({ call_id }) =>
    call_id ? { type: "function_call_output", call_id, output: "ok" } : [],
  );
  const body = { ...FIRST, input: [...FIRST.input, ...items("done"), ...outputs] };
  await model.contrasts(PATH, body, [
    ["No tool output found for function call", ({ input }) => input.pop()],
    ["No tool call found", ({ input }) => input.splice(4, 1)],
    ["without its required 'reasoning' item", ({ input }) => input.splice(1, 1)],
    ["without its required 'reasoning' item", ({ input }) => input.splice(2, 0, ...input.splice(1, 1))],
    ["without its required following item", ({ input }) => input.splice(2)],
    ["Items are not persisted", ({ input }) => (input[1] = items("added")[0])],
    ["could not be verified", ({ input }) => (input[1].encrypted_content = "Zm9yZWlnbg==")],
    ["input[1].summary", ({ input }) => delete input[1].summary],
    ["Duplicate item", ({ input }) => input.push(input[2])],
    ["begins with 'fc'", ({ input }) => (input[3].id = "toolu_1")],
    ["maximum length 64", ({ input }) => (input[3].call_id = "c".repeat(65))],
    ["Unknown parameter", ({ input }) => (input[3].extra_content = {})],
    ["Invalid value: 'input_text'", ({ input }) => (input[2].content[0].type = "input_text")],
  ]);
  await model.passes(
    PATH,
    edited(body, ({ input }) => [input.splice(1, 1), input.forEach((item) => delete item.id)]),
  );
});

test("parameters and tools", async (t) => {
  const model = await standIn(t);
  await model.contrasts(PATH, FIRST, [
    ["Unknown parameter: 'max_tokens'", (body) => (body.max_tokens = 100)],
    ["stream_options.include_usage", (body) => (body.stream_options = { include_usage: true })],
    ["below minimum", (body) => (body.max_output_tokens = 9)],
    ["'none' is not supported", (body) => (body.reasoning.effort = "none")],
    ["'reasoning.effort' is not supported", (body) => (body.model = "gpt-4.1")],
    ["'temperature' is not supported", (body) => (body.temperature = 0)],
    ["tools[0].name", (body) => (body.tools = [{ type: "function", function: body.tools[0] }])],
    ["Invalid schema for function 'read'", ({ tools }) => (tools[0].strict = true)],
  ]);
});

test("with no `strict`, the model fills in every optional argument", async (t) => {
  const model = await standIn(t);
  const given = async (body) => JSON.parse((await read(model, body, WORK)).output[2].arguments);
  assert.deepEqual(await given(FIRST), { path: "a" });
  assert.deepEqual(await given(edited(FIRST, ({ tools }) => delete tools[0].strict)), {
    path: "a",
    limit: 0,
  });
  assert.match((await model.last()).notes[0], /made strict/);
});
