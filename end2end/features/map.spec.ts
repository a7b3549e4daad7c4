import { expect, test } from "../support/fixtures";
import { picture } from "../support/media";
import { addProject } from "../support/project";

test("the map shows, finds and opens files, and keeps its place as they change", async ({
  page,
  server,
  desktop,
  slide,
}) => {
  await addProject(desktop);
  await desktop.write("art/chart.png", picture(server, "chart.png"));
  await desktop.sh(
    "mkdir -p node_modules/left-pad ports/north; touch node_modules/left-pad/index.js; for n in $(seq 300); do echo Port $n > ports/north/$n.csv; done",
  );
  await desktop.api("POST", `/workspaces/${desktop.id}/checkpoints`, {});
  const map = await desktop.open("Map");
  const node = (path) => map.getByRole("treeitem").and(page.getByTitle(path, { exact: true }));
  const selected = map.getByRole("treeitem", { selected: true });
  await slide("Leaves show what is in them, and caches stay folded", async () => {
    await expect(node("README.md")).toContainText("# Tide tables");
    await expect(node("art/chart.png").locator("img")).toHaveJSProperty("naturalWidth", 960);
    await node("node_modules").click();
    await expect(node("node_modules/left-pad")).toHaveCount(0);
  });

  await node("src/tides.js").click();
  const place = await node("src/tides.js").boundingBox();
  await slide("New files arrive, and what is selected does not move", async () => {
    await desktop.sh("echo 'A new chart' | tee art/one.txt art/two.txt; rm test.js");
    await expect(node("art/two.txt")).toContainText("A new chart");
    await expect(node("test.js")).toHaveCount(0);
    expect(await node("src/tides.js").boundingBox()).toEqual(place);
  });
  await slide("Colour can show recent change", async () => {
    await map.getByLabel("Recent change").check();
    await expect(node("art/two.txt")).toHaveClass(/written/);
  });
  await map.getByLabel("Type").check();
  await slide("Search opens the way to a file", async () => {
    await map.getByRole("searchbox").fill("250.csv");
    await expect(selected).toContainText("Port 250");
    await expect(node("ports/north/25.csv")).toHaveCount(0);
    expect(await map.getByRole("treeitem").count()).toBeLessThan(40);
  });

  await map.getByRole("tree").focus();
  await slide("Zoom out", async () => {
    for (const key of "---") await page.keyboard.press(key);
    await expect.poll(async () => (await selected.boundingBox()).width).toBeLessThan(place.width * 0.6);
  });
  for (const key of ["+", "+", "+", "ArrowLeft", "ArrowLeft"]) await page.keyboard.press(key);
  await expect(node("ports/north")).toHaveAttribute("aria-expanded", "false");
  for (const key of ["Home", "ArrowRight", "ArrowRight", "ArrowDown"]) await page.keyboard.press(key);
  await expect(selected).toHaveAttribute("title", "art/one.txt");
  await page.keyboard.press("Enter");
  await expect(desktop.window("Writer")).toContainText("A new chart");
});
