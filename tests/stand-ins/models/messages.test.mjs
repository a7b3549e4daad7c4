import assert from "node:assert/strict";
import { test } from "node:test";

import { HEADERS, SCHEMA, WORK, edited, standIn, user } from "./harness.mjs";

const PATH = "/v1/messages";
const BOUND = "The block is bound to a different conversation.";
const MODIFIED = "blocks in the latest assistant message cannot be modified";
const MARK = { type: "ephemeral" };
const FIRST = {
  model: "claude-sonnet-5-6",
  max_tokens: 4000,
  system: "Be brief.",
  tools: [{ name: "read", input_schema: SCHEMA }],
  thinking: { type: "adaptive", display: "summarized" },
  messages: [user("Go")],
};
const withHeaders = (more) => ({ headers: { ...HEADERS.anthropic, ...more } });
const strip = (message) => (message.content = message.content.filter(({ type }) => type !== "thinking"));

async function read(model, body, reply) {
  await model.script({ replies: [reply] });
  return model.anthropic.messages.stream(body).finalMessage();
}

async function afterTurns(model, count, from = FIRST) {
  const body = structuredClone(from);
  for (let turn = 0; turn < count; turn += 1) {
    const { content } = await read(model, body, WORK);
    const results = content.flatMap(({ id }) =>
      id ? { type: "tool_result", tool_use_id: id, content: "ok" } : [],
    );
    body.messages.push({ role: "assistant", content }, user(results));
  }
  return body;
}

test("the SDK reads signed thinking, whose text shows only on request", async (t) => {
  const model = await standIn(t);
  const { content } = await read(model, FIRST, WORK);
  assert.deepEqual(
    content.map(({ type }) => type),
    ["thinking", "text", "tool_use", "thinking", "tool_use"],
  );
  assert.deepEqual([content[0].thinking, content[4].input], [WORK.thinking, { path: "b" }]);
  const quiet = { ...FIRST, thinking: undefined };
  for (const reply of [WORK, { text: "Hi" }]) {
    const [block] = (await read(model, quiet, reply)).content;
    assert.ok(block.thinking === "" && block.signature);
  }
  assert.deepEqual((await read(model, { ...quiet, model: "scripted" }, {})).content, []);
});

test("settings are refused by model", async (t) => {
  const model = await standIn(t);
  await model.contrasts(PATH, FIRST, [
    ["thinking.type.enabled", (body) => (body.thinking = { type: "enabled", budget_tokens: 2000 })],
    ["thinking.type.disabled", (body) => (body.thinking = { type: "disabled" })],
    ["adaptive thinking is not supported", (body) => (body.model = "claude-haiku-4-5-20251001")],
    ["tool_choice", (body) => (body.tool_choice = { type: "any" })],
    ["temperature", (body) => (body.temperature = 0)],
    ["output_config.effort", (body) => (body.output_config = { effort: "none" })],
    ["128001 > 128000", (body) => (body.max_tokens = 128_001)],
    ["max_tokens: Field required", (body) => delete body.max_tokens],
    ["stream_options: Extra inputs", (body) => (body.stream_options = {})],
    ["prefill", (body) => body.messages.push({ role: "assistant", content: "Well" })],
    ["names must be unique", (body) => body.tools.push(body.tools[0])],
    ["Input should be 'object'", (body) => (body.tools[0].input_schema = {})],
  ]);
  const older = {
    ...FIRST,
    model: "claude-haiku-4-5",
    thinking: undefined,
    temperature: 0,
    tool_choice: { type: "any" },
  };
  await model.contrasts(PATH, older, [
    ["64001 > 64000", (body) => (body.max_tokens = 64_001)],
    ["effort parameter", (body) => (body.output_config = { effort: "low" })],
    ["budget_tokens", (body) => (body.thinking = { type: "enabled", budget_tokens: 4000 })],
  ]);
});

test("headers, betas and workspaces", async (t) => {
  const model = await standIn(t);
  await model.passes(PATH, FIRST, withHeaders({ "anthropic-version": "2026-10-21" }));
  await model.refuses(PATH, FIRST, "not a valid version", withHeaders({ "anthropic-version": "2027-01-01" }));
  await model.refuses(PATH, FIRST, "authentication_error", {
    status: 401,
    ...withHeaders({ "x-api-key": "no" }),
  });
  for (const [beta, more, wording] of [
    [
      "thinking-display-updates-2026-08-18",
      { thinking: { type: "adaptive", display: "updates" } },
      "display",
    ],
    [
      "thinking-binding-controls-2026-08-01",
      { thinking: { type: "adaptive", block_binding: {} } },
      "block_binding",
    ],
    ["context-management-2025-06-27", { context_management: { edits: [] } }, "context_management"],
    ["compact-2026-09-04", { compaction: { type: "summarize" } }, "compaction"],
  ]) {
    await model.refuses(PATH, { ...FIRST, ...more }, wording);
    await model.passes(PATH, { ...FIRST, ...more }, withHeaders({ "anthropic-beta": beta }));
  }
  await model.script({ workspaces: true });
  await model.refuses(PATH, FIRST, "anthropic-workspace-id is required");
  await model.passes(PATH, FIRST, withHeaders({ "anthropic-workspace-id": "wrkspc_1" }));
});

test("blocks, ids and results", async (t) => {
  const model = await standIn(t);
  const body = await afterTurns(model, 2, { ...FIRST, model: "scripted" });
  for (const at of [1, 3]) strip(body.messages[at]);
  const steer = { type: "text", text: "Go north" };
  body.messages[4].content.push(steer);
  await model.contrasts(PATH, body, [
    ["without `tool_result`", ({ messages }) => messages[2].content.pop()],
    ["without `tool_result`", ({ messages }) => messages[2].content.unshift(steer)],
    ["unexpected `tool_use_id`", ({ messages }) => messages[1].content.pop()],
    ["should match pattern", ({ messages }) => (messages[1].content[1].id = "functions.read:0")],
    ["ids must be unique", ({ messages }) => (messages[3].content[1].id = messages[1].content[1].id)],
    ["valid dictionary", ({ messages }) => (messages[1].content[1].input = "{")],
    ["non-whitespace", ({ messages }) => (messages[1].content[0].text = " ")],
    ["non-empty content", ({ messages }) => (messages[0].content = [])],
    ["reasoning_content: Extra", ({ messages }) => (messages[1].reasoning_content = "")],
    ["Input tag 'image_url'", ({ messages }) => messages[4].content.push({ type: "image_url" })],
    [
      "maximum of 4",
      ({ messages }) =>
        [1, 3].forEach((at) => messages[at].content.forEach((one) => (one.cache_control = MARK))),
    ],
  ]);
});

test("thinking is bound to all that came before it", async (t) => {
  const model = await standIn(t);
  const body = await afterTurns(model, 3);
  await model.contrasts(PATH, body, [
    [
      `messages.1.content.0: Invalid \`signature\` in \`thinking\` block. ${BOUND}`,
      (one) => (one.system = "New"),
    ],
    [BOUND, ({ tools }) => (tools[0].description = "New")],
    [BOUND, ({ messages }) => (messages[2].content[0].content = "trimmed")],
    [BOUND, ({ messages }) => messages.splice(1, 2)],
    [BOUND, ({ messages }) => strip(messages[3])],
    [MODIFIED, ({ messages }) => messages[5].content.splice(3, 1)],
    [MODIFIED, ({ messages }) => (messages[5].content[0].thinking = "Other")],
    [
      MODIFIED,
      ({
        messages: {
          5: { content },
        },
      }) => content.splice(1, 0, ...content.splice(3, 1)),
    ],
    ["Invalid `signature`", ({ messages }) => (messages[5].content[0].signature = "Zm9yZWlnbg==")],
  ]);
  for (const edit of [
    ({ messages }) => (messages[2].content[0].cache_control = MARK),
    ({ messages }) => (messages[0].content = [{ text: "Go", type: "text" }]),
    ({ messages }) => strip(messages[1]),
    ({ messages }) => strip(messages[5]),
    ({ messages }) => [(messages[2].content[0].content = "trimmed"), strip(messages[3]), strip(messages[5])],
    (one) => (one.model = "claude-opus-5-5"),
  ])
    await model.passes(PATH, edited(body, edit));

  const later = await afterTurns(
    model,
    1,
    edited(body, ({ messages }) => strip(messages[5])),
  );
  await model.contrasts(PATH, later, [[BOUND, ({ messages }) => (messages[5] = body.messages[5])]]);
  const thinking = { type: "adaptive", block_binding: { prefix_mismatch_behavior: "drop_block" } };
  await model.passes(
    PATH,
    { ...body, system: "New", thinking },
    withHeaders({ "anthropic-beta": "thinking-binding-controls-2026-08-01" }),
  );
});

test("stops, errors in the stream, and a paused turn that is sent again", async (t) => {
  const model = await standIn(t);
  const refused = await read(model, FIRST, { stop: "refusal" });
  assert.deepEqual([refused.stop_reason, refused.stop_details.type], ["refusal", "refusal"]);
  await assert.rejects(read(model, FIRST, { text: "Half", error: "Overloaded" }), /overloaded_error/);
  const { content } = await read(model, FIRST, { text: "Searching.", stop: "pause_turn" });
  await model.passes(PATH, { ...FIRST, messages: [...FIRST.messages, { role: "assistant", content }] });
});

test("only what is marked is cached", async (t) => {
  const model = await standIn(t, { caches: true });
  const usage = async (body, more) => {
    const counts = (await read(model, body, { text: "Hi", ...more })).usage;
    return [counts.input_tokens, counts.cache_read_input_tokens, counts.cache_creation_input_tokens];
  };
  await usage(FIRST);
  assert.deepEqual((await usage(FIRST)).map(Boolean), [true, false, false]);
  const marked = { ...FIRST, cache_control: MARK };
  assert.deepEqual((await usage(marked)).map(Boolean), [false, false, true]);
  const longer = {
    ...FIRST,
    messages: [user("Go"), user([{ type: "text", text: "On", cache_control: MARK }])],
  };
  assert.deepEqual((await usage(longer)).map(Boolean), [false, true, true]);
  assert.deepEqual(
    await usage(FIRST, { usage: { input: 100, cache_read: 60, cache_write: 30 } }),
    [10, 60, 30],
  );
});
