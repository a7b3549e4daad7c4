import { defineConfig } from "@playwright/test";

import features from "../playwright.config";

export default defineConfig({
  ...features,
  testDir: ".",
  outputDir: "../results/bench",
  workers: 1,
  timeout: 900_000,
  reporter: "./rows.ts",
});
