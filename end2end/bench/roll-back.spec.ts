import { approve, BAD_CHANGES, customise } from "../support/customised";
import { expect, ONE_PROCESS, test } from "../support/fixtures";
import { row } from "./measuring";

test.use(ONE_PROCESS);

test("browser-roll-back", async ({ page, desktop, consoleErrors }) => {
  consoleErrors.allow(/status of 403|strat is not defined/);
  const [inner] = await customise(desktop);
  const route = `/workspaces/${desktop.id}`;
  const good = (await (await desktop.api("POST", `${route}/checkpoints`, {})).json()).id;
  for (const [title, command] of BAD_CHANGES) {
    await desktop.sh(command);
    const samples = [];
    while (samples.length < 5) {
      const { number } = await (
        await desktop.api("POST", `${route}/frontends/desktop/promote`, { force: true })
      ).json();
      await inner.page.locator("body").evaluate((body) => body.classList.add("earlier"));
      await approve(desktop);
      const began = performance.now();
      await page.locator(".setback", { hasText: `Release ${number} of` }).waitFor();
      await inner.page.locator("body:not(.earlier) .dock:not([inert])").waitFor();
      samples.push((performance.now() - began) / 1000);
      await expect(page.locator(".trusted > .badge")).toHaveText("Release 1");
    }
    row(`${title}, forced live, until the desktop is back`, "s", Math.max(...samples), [], "under 10 s");
    await desktop.api("POST", `${route}/checkpoints/${good}/restore`, {});
  }
});
