import { defineConfig } from "@playwright/test";

export default defineConfig({
  testDir: "features",
  outputDir: "results",
  snapshotPathTemplate: "snapshots/{arg}{ext}",
  forbidOnly: true,
  fullyParallel: true,
  workers: 2,
  timeout: 180_000,
  expect: {
    timeout: 20_000,
    toHaveScreenshot: { maxDiffPixelRatio: 0.002, stylePath: "support/steady.css" },
  },
  reporter: [["./slideshow/reporter.ts", { folder: "slideshows" }], ["list"]],
  use: {
    actionTimeout: 20_000,
    launchOptions: { executablePath: process.env.E2E_BROWSER },
    locale: "en-US",
    screenshot: "only-on-failure",
    timezoneId: "UTC",
    viewport: { width: 1440, height: 900 },
  },
});
