// For the tests beside it: a stand-in of their own, which the vendors' SDKs talk to.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";

import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

const KEY = "sk-test";
export const HEADERS = {
  anthropic: { "x-api-key": KEY, "anthropic-version": "2023-06-01" },
  openai: { authorization: `Bearer ${KEY}` },
};
export const user = (content) => ({ role: "user", content });
export const SCHEMA = {
  type: "object",
  properties: { path: { type: "string" }, limit: { type: "integer" } },
};
export const WORK = {
  thinking: "Both files matter here.",
  text: "Reading both.",
  calls: ["a", "b"].map((path) => ({ name: "read", arguments: { path } })),
};

export function edited(value, edit) {
  const copy = structuredClone(value);
  edit(copy);
  return copy;
}

export async function standIn(test, script = {}) {
  const entry = fileURLToPath(new URL("../model-server.mjs", import.meta.url));
  const child = spawn(process.execPath, [entry, KEY], { stdio: ["pipe", "pipe", "inherit"] });
  test.after(() => child.stdin.end());
  const url = String(await once(child.stdout, "data")).trim();

  async function ask(path, body, headers = HEADERS[path === "/v1/messages" ? "anthropic" : "openai"]) {
    const response = await fetch(url + path, {
      headers,
      ...(body && { method: "POST", body: JSON.stringify(body) }),
    });
    const text = await response.text();
    const isStream = response.headers.get("content-type") === "text/event-stream";
    const events = isStream ? [...text.matchAll(/^data: (\{.*)$/gm)].map(([, json]) => JSON.parse(json)) : [];
    return { status: response.status, text, events, json: isStream ? null : JSON.parse(text) };
  }

  const model = {
    ask,
    anthropic: new Anthropic({ baseURL: url, apiKey: KEY, maxRetries: 0 }),
    openai: new OpenAI({ baseURL: `${url}/v1`, apiKey: KEY, maxRetries: 0 }),
    script: (more) => ask("/script", more),
    last: async () => (await ask("/requests")).json.at(-1),

    async passes(path, body, { reply = { text: "Fine." }, headers } = {}) {
      await model.script({ replies: [reply] });
      const answer = await ask(path, body, headers);
      assert.equal(answer.status, 200, answer.text);
      return answer;
    },

    async refuses(path, body, wording, { status = 400, headers } = {}) {
      const answer = await ask(path, body, headers);
      assert.ok(answer.text.includes(wording), `no "${wording}" in ${answer.text}`);
      assert.equal(answer.status, status);
      return answer.json;
    },

    /** The control passes, and each edit of it is refused in these words. */
    async contrasts(path, control, cases) {
      await model.passes(path, control);
      for (const [wording, edit] of cases) await model.refuses(path, edited(control, edit), wording);
    },
  };
  await model.script(script);
  return model;
}
