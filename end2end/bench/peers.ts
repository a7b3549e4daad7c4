// The programs that the browser benchmarks stand beside.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { freePort } from "../support/ports";
import { started } from "../support/processes";

export const CODE_SERVER_USABLE = ".monaco-workbench .activitybar .action-item";

/** Each is in a group of its own, so that all that it starts can be ended with it. */
function peer(url, child) {
  return { url, pid: child.pid, stop: () => process.kill(-child.pid, "SIGKILL") && once(child, "exit") };
}

export async function codeServer(folder) {
  const options =
    "--auth none --bind-addr 127.0.0.1:0 --disable-telemetry --disable-update-check --disable-workspace-trust";
  const env = { PATH: process.env.PATH, HOME: join(folder, "code-server") };
  const child = spawn("code-server", options.split(" "), { detached: true, env });
  for await (const line of createInterface(child.stdout)) {
    const url = line.match(/listening on (http\S+)/)?.[1];
    if (url) return peer(url, (child.stdout.resume(), child));
  }
  throw new Error("code-server did not start");
}

/** With the renderer that Choir has, since there is no GPU here. */
export async function ttyd() {
  const port = await freePort();
  const flags = `--writable --interface 127.0.0.1 --port ${port} -t rendererType=dom -t fontSize=13 -t disableLeaveAlert=true bash --norc`;
  const options = { detached: true, env: { PATH: process.env.PATH, HISTFILE: "" } };
  return peer(
    `http://127.0.0.1:${port}`,
    await started("ttyd", flags.split(" "), "Listening on port", options),
  );
}

/** The proportional set size of a process and all that it started, in MB. */
export function megabytes(pid) {
  const read = (file) => readFileSync(`/proc/${pid}/${file}`, "utf8");
  const children = readdirSync(`/proc/${pid}/task`).flatMap(
    (task) => read(`task/${task}/children`).match(/\d+/g) ?? [],
  );
  const own = (read("smaps_rollup").match(/^Pss:\s+(\d+)/m)[1] * 1024) / 1e6;
  return children.reduce((sum, child) => sum + megabytes(child), own);
}
