// Bundles the glue, the wasm bindings and the styles into the folder named on the command line.
// The build script runs it in a staging folder that holds all three. `scripts/dev` runs it in the
// checkout, with that folder's name, and it then bundles again at each change.
import { copyFileSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";

import * as esbuild from "esbuild";

const [outdir, stage] = process.argv.slice(2);
const build = stage ? async (options) => (await esbuild.context(options)).watch() : esbuild.build;

const common = {
  bundle: true,
  logLevel: "warning",
  minify: true,
  nodePaths: ["frontend/node_modules"],
  outdir,
  target: ["chrome123", "firefox120", "safari17.5"],
};

// What pdf.js fetches for scans, and for fonts that a document does not hold.
const pdfjs = fileURLToPath(new URL(".", import.meta.resolve("pdfjs-dist/package.json")));
for (const file of readdirSync(pdfjs, { recursive: true })) {
  if (
    /^(cmaps\/.*\.bcmap|wasm\/.*_nowasm_fallback\.js|standard_fonts\/Foxit(Symbol|Dingbats)\.pfb)$/.test(file)
  )
    copyFileSync(join(pdfjs, file), join(outdir, basename(file)));
}

// Workers share no chunk with the page, and a service worker cannot be a module everywhere.
await build({
  ...common,
  entryPoints: {
    sw: "frontend/js/worker/sw.ts",
    offline: "frontend/js/offline.ts",
    watch: "frontend/js/boot/watch.ts",
    cookieless: "frontend/js/preview/cookieless.ts",
    ports: "frontend/js/preview/ports.ts",
    finder: "frontend/js/boot/finder.ts",
  },
});
await build({
  ...common,
  entryPoints: { "pdf-worker": "pdfjs-dist/legacy/build/pdf.worker.mjs" },
  format: "esm",
});
await build({
  ...common,
  entryPoints: { main: "frontend/js/main.ts", style: "style/main.css" },
  alias: {
    "choir-glue": "./frontend/js/glue.ts",
    "choir-wasm": `${stage ?? "."}/wasm/choir.js`,
    // xterm-js-rs imports the package by its old name.
    xterm: "./frontend/js/terminal.ts",
  },
  format: "esm",
  loader: { ".svg": "dataurl", ".woff2": "file" },
  splitting: true,
});
