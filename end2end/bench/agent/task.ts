// What a task of the agent benchmark is.
export type Files = Record<string, string>;

export interface Task {
  name: string;
  prompt: string;
  files: Files;
  /** Written over `files`, these pass the hidden test. */
  solution: Files;
  test: HiddenTest;
}

export interface HiddenTest {
  path: string;
  source: string;
  command: string;
}

/** A hidden test prints this last, so that code which exits early does not pass. */
export const PASSED = "hidden test passed";

export const nodeTest = (body: string): HiddenTest => ({
  path: "hidden-test.mjs",
  source: `import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
${body}
console.log("${PASSED}");
`,
  command: "node hidden-test.mjs",
});

export const pythonTest = (body: string): HiddenTest => ({
  path: "hidden_test.py",
  source: `${body}\nprint("${PASSED}")\n`,
  command: "python3 -B hidden_test.py",
});

export const ES_MODULES = { "package.json": '{ "type": "module" }\n' };
