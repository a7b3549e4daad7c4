// Gives one task to one agent, within bounds, and judges what it left.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

import type { Client, Receipt, Run, RunEvent, Tokens, Workspace } from "./client";
import { type HiddenTest, PASSED, type Task } from "./task";

export interface Agent {
  title: string;
  /** A run's `agent`. The built-in one has none. */
  name?: string;
  workspace: Workspace;
}

export interface Bounds {
  turns: number;
  seconds: number;
}

export interface Attempt {
  solved: boolean;
  /** The bound that it passed, or else how the run ended if it did not succeed. */
  stopped?: string;
  /** Of each model call, as the model's server counted them. */
  calls: Tokens[];
  receipt: Receipt;
  events: RunEvent[];
}

// The first is the built-in agent's own call, and the second a call through the gate.
const MODEL_CALLS = ["model_replied", "model_used"];

const modelCalls = (events: RunEvent[]) =>
  events.flatMap(({ type, tokens }) => (MODEL_CALLS.includes(type) && tokens ? [tokens] : []));

async function runHiddenTest(workspace: Workspace, { path, source, command }: HiddenTest) {
  await workspace.write({ [path]: source });
  const { exit_code, stdout, stderr } = await workspace.shell(command);
  return { passed: exit_code === 0 && stdout.includes(PASSED), stderr };
}

/** Throws unless the hidden test fails on the task's files, and passes with its solution. */
export async function prove(workspace: Workspace, task: Task) {
  await workspace.replaceFiles(task.files);
  const before = await runHiddenTest(workspace, task.test);
  assert(!before.passed, `The test of "${task.name}" passes with no change.`);
  await workspace.write(task.solution);
  const after = await runHiddenTest(workspace, task.test);
  assert(after.passed, `The test of "${task.name}" fails with its solution: ${after.stderr}`);
}

/** Both agents are bounded from outside, in the same way. */
async function runWithin(agent: Agent, prompt: string, bounds: Bounds) {
  const { client, route } = agent.workspace;
  const deadline = Date.now() + bounds.seconds * 1000;
  let run = await client.call<Run>("POST", `${route}/runs`, { prompt, agent: agent.name });
  let stopped: string | undefined;
  while (run.ended_at === null) {
    if (!stopped) {
      if (modelCalls(await client.events(run)).length >= bounds.turns) stopped = "out of turns";
      else if (Date.now() > deadline) stopped = "out of time";
      if (stopped) await client.call("POST", `/runs/${run.id}/cancel`, {});
    }
    await sleep(500);
    run = await client.call<Run>("GET", `/runs/${run.id}`);
  }
  return { run, stopped: run.status === "cancelled" ? stopped : (run.error ?? undefined) };
}

/** A first run installs the agent, and shows that it reaches the model. It is not counted. */
export async function prepare(client: Client, title: string, name?: string): Promise<Agent> {
  const agent = { title, name, workspace: await client.newWorkspace(title) };
  // The built-in agent is told what it may reach, so a change there would leave the model's cache cold.
  await agent.workspace.allow(name ? ["npm"] : []);
  const { run, stopped } = await runWithin(agent, "Say hello.", { turns: 1, seconds: 600 });
  assert(modelCalls(await client.events(run)).length > 0, `${title} got no reply from the model: ${stopped}`);
  await agent.workspace.allow([]);
  return agent;
}

export async function attempt(agent: Agent, task: Task, bounds: Bounds): Promise<Attempt> {
  const { workspace } = agent;
  await workspace.replaceFiles(task.files);
  const { run, stopped } = await runWithin(agent, task.prompt, bounds);
  const receipt = await workspace.client.call<Receipt>("GET", `/runs/${run.id}/receipt`);
  const events = await workspace.client.events(run);
  const { passed } = await runHiddenTest(workspace, task.test);
  return { solved: passed, stopped, calls: modelCalls(events), receipt, events };
}
