import init, { hydrate } from "choir-wasm";

import { installWorker } from "./installed";

try {
  await init({ module_or_path: new URL("choir.wasm", import.meta.url) });
  hydrate();
  installWorker();
} catch (error) {
  // The page is drawn but would never respond, so say so.
  document.documentElement.dataset.broken = "";
  throw error;
}
