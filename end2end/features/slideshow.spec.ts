import { slideshow } from "../slideshow/reporter";
import { expect, test } from "../support/fixtures";

test("a slideshow steps and plays with no other file", async ({ page }) => {
  const picture = `data:image/png;base64,${(await page.screenshot()).toString("base64")}`;
  const slides = ["<b>one</b> $&", "two", "three"].map((caption) => ({ story: "", caption, picture }));
  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  await page.clock.install();
  await page.setContent(slideshow("example", slides));
  const press = (name) => page.getByRole("button", { name }).click();
  await press("Next");
  await expect(page.getByRole("figure")).toHaveText("two");
  await press("Previous");
  await expect(page.getByRole("figure")).toHaveText("<b>one</b> $&");
  await press("Play");
  await page.clock.runFor(6000);
  await expect(page.getByRole("figure")).toHaveText("three");
  expect(requests).toEqual([]);
});
