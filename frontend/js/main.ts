import init, { hydrate } from "choir-wasm";

try {
  await init({ module_or_path: new URL("choir.wasm", import.meta.url) });
  hydrate();
} catch (error) {
  // The page is drawn but would never respond, so say so.
  document.documentElement.dataset.broken = "";
  throw error;
}
