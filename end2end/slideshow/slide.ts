import { join } from "node:path";

import { type Locator, type Page, test } from "@playwright/test";

export const SLIDE_PREFIX = "slide: ";

/** Runs a captioned step, and keeps a picture of how it ended for the feature's slideshow. */
export async function slide(page: Page, caption: string, step: () => Promise<unknown>): Promise<void> {
  await test.step(caption, async () => {
    await step();
    const body = await page.screenshot({ animations: "disabled", type: "jpeg", quality: 88 });
    await test.info().attach(SLIDE_PREFIX + caption, { body, contentType: "image/jpeg" });
  });
}

/** With `--update-snapshots=all`, writes a window's picture for the README. It shows times, so it is never compared. */
export async function keepPicture(page: Page, window: Locator, name: string): Promise<void> {
  if (test.info().config.updateSnapshots !== "all") return;
  await page.mouse.move(0, 0);
  const path = join(import.meta.dirname, `../../docs/pictures/${name}.png`);
  await window.screenshot({ path, animations: "disabled" });
}
