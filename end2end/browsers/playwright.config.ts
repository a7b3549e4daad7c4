import { defineConfig } from "@playwright/test";

import features from "../playwright.config";

export default defineConfig({
  ...features,
  testDir: ".",
  outputDir: "../results/browsers",
  workers: 1,
  timeout: 400_000,
  reporter: [["../slideshow/reporter.ts", { folder: "slideshows" }], ["list"]],
});
