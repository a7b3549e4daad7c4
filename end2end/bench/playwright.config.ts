import { defineConfig } from "@playwright/test";

import features from "../playwright.config";

export default defineConfig({
  ...features,
  testDir: ".",
  outputDir: "../results",
  workers: 1,
  timeout: 900_000,
  reporter: "./rows.ts",
});
