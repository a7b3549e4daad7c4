// Gives the same tasks to the built-in agent and to pi, on one model.
import { writeFileSync } from "node:fs";

import { expect, test } from "@playwright/test";

import { LlamaServer } from "../real-model/llama-server";
import { wholeNumber } from "../real-model/variables";
import { Server } from "../support/processes";
import { type Attempt, attempt, prepare, prove } from "./agent/attempt";
import { Client } from "./agent/client";
import { EASY_TASKS } from "./agent/easy-tasks";
import { HARD_TASKS } from "./agent/hard-tasks";
import { MEDIUM_TASKS } from "./agent/medium-tasks";
import { largestOpening, outcome, tableRow, totals } from "./agent/table";

const TASKS = [...EASY_TASKS, ...MEDIUM_TASKS, ...HARD_TASKS];
const MODEL_VARIABLE = /^(CHOIR_MODEL(_.+)?|(ANTHROPIC|OPENAI)_API_KEY)$/;
const MAX_OPENING_TOKENS = 2500;
const USER = "bench";

// Each run has bounds of its own.
test.setTimeout(0);

async function compare(client: Client) {
  const bounds = { turns: wholeNumber("BENCH_TURNS", 20), seconds: wholeNumber("BENCH_SECONDS", 300) };
  const { current } = await client.call<{ current?: Record<string, string> }>("GET", "/settings/model");
  if (!current) throw new Error("Those variables name no model. See docs/models.md.");
  const proofs = await client.newWorkspace("Reference solutions");
  for (const task of TASKS) await prove(proofs, task);
  const agents = [await prepare(client, "Built-in agent"), await prepare(client, "pi", "pi")];

  console.log(
    `${current.model} (${current.api}), up to ${bounds.turns} turns and ${bounds.seconds} s a task\n`,
  );
  const titles = agents.map(({ title }) => title);
  console.log(`${tableRow("Task", titles)}\n|---|---|---|`);
  const columns: Attempt[][] = agents.map(() => []);
  for (const task of TASKS) {
    const attempts = [];
    for (const agent of agents) attempts.push(await attempt(agent, task, bounds));
    attempts.forEach((one, column) => columns[column].push(one));
    writeFileSync(test.info().outputPath(`${task.name}.json`), JSON.stringify(attempts, null, 2));
    console.log(tableRow(task.name, attempts.map(outcome)));
  }
  console.log(`${totals(columns)}\n\nEach run's events are in ${test.info().outputDir}.`);
  expect(largestOpening(columns[0]), "our opening request").toBeLessThanOrEqual(MAX_OPENING_TOKENS);
}

async function benchmark(model: Record<string, string | undefined>) {
  // pi needs a newer Node than Choir does.
  const PATH = [process.env.AGENT_NODE_FOLDER, process.env.PATH].filter(Boolean).join(":");
  const server = new Server({ ...model, PATH });
  try {
    await server.start();
    server.cli("user", "add", USER, "--admin");
    await compare(
      new Client(server.origin, server.cli("token", "create", "--user", USER, "--scope", "control")),
    );
  } finally {
    await server.remove();
  }
}

test("agent-configured", () =>
  benchmark(Object.fromEntries(Object.entries(process.env).filter(([name]) => MODEL_VARIABLE.test(name)))));

test("agent-local", async () => {
  const llama = await LlamaServer.start();
  try {
    await benchmark({
      CHOIR_MODEL_API: process.env.CHOIR_MODEL_API ?? "openai",
      CHOIR_MODEL_URL: llama.urlFor(process.env.CHOIR_MODEL_API ?? "openai"),
      CHOIR_MODEL: llama.model,
      // A small model can write on for ever.
      CHOIR_MODEL_OUTPUT_TOKENS: process.env.CHOIR_MODEL_OUTPUT_TOKENS ?? "512",
    });
  } finally {
    await llama.stop();
    writeFileSync(test.info().outputPath("requests.json"), JSON.stringify(llama.exchanges, null, 2));
  }
  expect(llama.refusals(), "requests that llama.cpp refused").toEqual([]);
});
