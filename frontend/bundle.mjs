// Bundles the glue, the wasm bindings and the styles into the folder named on the command line.
// The server's build script runs it in a staging folder that holds all three.
import { build } from "esbuild";

await build({
  entryPoints: { main: "frontend/js/main.ts", style: "style/main.css" },
  alias: {
    "choir-glue": "./frontend/js/glue.ts",
    "choir-wasm": "./wasm/choir.js",
    // xterm-js-rs imports the package by its old name.
    xterm: "./frontend/js/terminal.ts",
  },
  bundle: true,
  format: "esm",
  loader: { ".svg": "dataurl", ".woff2": "file" },
  logLevel: "warning",
  minify: true,
  outdir: process.argv[2],
  splitting: true,
  target: ["chrome123", "firefox120", "safari17.5"],
});
