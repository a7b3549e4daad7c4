import { expect, test } from "../support/fixtures";
import { addProject } from "../support/project";
import { costOfFrames, median, percentile, row } from "./measuring";

const ROUNDS = 7;

test("browser-drag", async ({ page, desktop }) => {
  await addProject(desktop);
  await desktop.openFile("tides.js");
  for (const app of ["Runs", "History", "Sandboxes", "Settings", "Audit", "Auth", "Feeds"])
    await desktop.open(app);
  for (let pair = 0; pair < 6; pair++) {
    await desktop.terminal();
    await desktop.open("Files");
  }
  await expect(page.locator(".window")).toHaveCount(20);
  await page.locator(".window.front h2").hover();
  await page.mouse.down();
  const [scripted, whole] = await costOfFrames(page, 300, (frame) =>
    page.mouse.move(700 + 300 * Math.cos(frame / 20), 250 + 150 * Math.sin(frame / 20)),
  );
  row(
    "Script and layout in a frame of a drag among 20 windows",
    "ms",
    percentile(scripted, 0.95),
    [],
    "under 8 ms",
  );
  row("The same, with painting and all else on the main thread", "ms", percentile(whole, 0.95), [], "none");
});

test("browser-folder", async ({ page, desktop }) => {
  await desktop.sh(
    "for size in 500 50000; do mkdir $size; (cd $size; seq -f 'file-%g.txt' $size | xargs touch); done",
  );
  await desktop.api("POST", `/workspaces/${desktop.id}/checkpoints`, {});
  const [files, times] = [await desktop.open("Files"), { 500: [], 50000: [] }];
  for (let round = 0; round < 3 * ROUNDS; round++) {
    for (const size of Object.keys(times)) {
      const open = async (folder) => {
        const [began, frame] = [performance.now(), () => new Promise(requestAnimationFrame)];
        folder.dispatchEvent(new MouseEvent("dblclick", { bubbles: true }));
        while (!document.querySelector('.item[title="file-9.txt"]')) await frame();
        await frame();
        return performance.now() - began;
      };
      times[size].push(await desktop.item(size).evaluate(open));
      await desktop.button("Workspace", files).click();
      await page.waitForTimeout(100);
    }
  }
  row(
    "The first screen of a folder of 50,000",
    "ms",
    median(times[50000]),
    ["one of 500", median(times[500])],
    "at most 3",
  );
});
