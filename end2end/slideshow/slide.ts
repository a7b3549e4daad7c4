import { type Page, test } from "@playwright/test";

export const SLIDE_PREFIX = "slide: ";

/** Runs a captioned step, and keeps a picture of how it ended for the feature's slideshow. */
export async function slide(page: Page, caption: string, step: () => Promise<unknown>): Promise<void> {
  await test.step(caption, async () => {
    await step();
    const body = await page.screenshot({ animations: "disabled", type: "jpeg", quality: 88 });
    await test.info().attach(SLIDE_PREFIX + caption, { body, contentType: "image/jpeg" });
  });
}
