import init, { hydrate, mount } from "choir-wasm";

import { joinFrame } from "./framed";
import { installWorker } from "./installed";
import { followKeyboard } from "./keyboard";

const RETRY_AFTER_MS = 1000;
const wasm = new URL("choir.wasm", import.meta.url);

/** A lost connection is no fault of a customised desktop's, so it must not fail its boot. */
async function patiently<T>(load: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await load();
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
    }
    await new Promise((wake) => setTimeout(wake, RETRY_AFTER_MS));
  }
}

async function fetchSession(): Promise<string> {
  const reply = await fetch("/api/v1/session");
  if (!reply.ok) throw new TypeError(`The API answered ${reply.status}`);
  return reply.text();
}

/** How a customised desktop's page starts the shell. */
export async function start(options: object): Promise<void> {
  const page = document.documentElement;
  page.dataset.starting = "";
  const [session] = await Promise.all([
    patiently(fetchSession),
    patiently(() => init({ module_or_path: wasm })),
    joinFrame(),
  ]);
  mount(session, JSON.stringify(options ?? {}));
  delete page.dataset.starting;
}

followKeyboard();
if (document.body.dataset.boot) {
  try {
    await init({ module_or_path: wasm });
    hydrate();
    installWorker();
  } catch (error) {
    // The page is drawn but would never respond, so say so.
    document.documentElement.dataset.broken = "";
    throw error;
  }
}
