import { defineConfig } from "@playwright/test";

import features from "../playwright.config";

export default defineConfig({
  ...features,
  testDir: ".",
  outputDir: "../results/real-model",
  workers: 1,
  timeout: 1_800_000,
  reporter: [["list"], ["./tally.ts"]],
  // With no GPU, a spinner takes CPU that the model needs.
  use: { ...features.use, contextOptions: { reducedMotion: "reduce" } },
});
