// Bundles the glue, the wasm bindings and the styles into the folder named on the command line.
// The server's build script runs it in a staging folder that holds all three.
import { build } from "esbuild";

const common = {
  bundle: true,
  logLevel: "warning",
  minify: true,
  outdir: process.argv[2],
  target: ["chrome123", "firefox120", "safari17.5"],
};

// Workers share no chunk with the page, and a service worker cannot be a module everywhere.
await build({
  ...common,
  entryPoints: {
    sw: "frontend/js/worker/sw.ts",
    offline: "frontend/js/offline.ts",
    watch: "frontend/js/boot/watch.ts",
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
    "choir-wasm": "./wasm/choir.js",
    // xterm-js-rs imports the package by its old name.
    xterm: "./frontend/js/terminal.ts",
  },
  format: "esm",
  loader: { ".svg": "dataurl", ".woff2": "file" },
  splitting: true,
});
