import { expect, test } from "../support/fixtures";
import { FIX, addProject } from "../support/project";

test.use({ settings: { CHOIR_PRIVATE_HOSTS: "127.0.0.2" } });

const turn = (text, name, parameters) => ({ text, calls: [{ name, arguments: parameters }] });
const shell = (text, command) => turn(text, "execute", { command, mode: "shell" });
const edit = (text, path, old_text, new_text) => turn(text, "edit", { path, old_text, new_text });

const TEN_TURNS = [
  turn("First, the function under test.", "read", { path: "src/tides.js" }),
  shell("How are the tests run?", "cat package.json"),
  shell("Does any port depend on the period?", "grep -rc PERIOD ports | tail -2"),
  edit("It rounds the wrong way.", "src/tides.js", "Math.floor", "Math.ceil"),
  turn("Low water gets a file of its own.", "write", {
    path: "src/low.js",
    content: "export const EBB = 372;\n",
  }),
  shell("This draft is not used.", "rm src/draft.js"),
  edit("A rounder period is simpler.", "src/tides.js", "12 * 60 + 25", "12 * 60"),
  edit(
    "The result should be whole minutes.",
    "src/tides.js",
    "known + periods * PERIOD",
    "Math.round(known + periods * PERIOD)",
  ),
  edit("The README should mention low water.", "README.md", "high water", "high and low water"),
  { text: "High water now rounds up, and low water has a start." },
];

async function replayOf(desktop, runs) {
  await desktop.button("Replay", runs).click();
  await desktop.button("Maximise", desktop.window("Replay")).click();
  return desktop.window("Replay");
}

test("ten turns are replayed, turn 7 is undone, and turn 8 and a hand edit are kept", async ({
  page,
  context,
  desktop,
  model,
  slide,
}) => {
  test.slow();
  await addProject(desktop);
  await desktop.sh(
    "echo '// To be decided.' > src/draft.js; mkdir ports; for n in $(seq 80); do echo $n,4.2 > ports/$n.csv; done",
  );
  await desktop.useModel(model);
  await model.script(...TEN_TURNS);
  const runs = await desktop.prompt("Fix the tests and add low water.");
  await expect(runs.getByRole("status")).toHaveText("Succeeded");
  await slide("After the run, a line is added by hand", async () => {
    const writer = await desktop.openFile("tides.js");
    await writer.locator(".cm-content").click();
    await page.keyboard.press("Control+End");
    await page.keyboard.type("// Checked at the harbour.");
    await page.keyboard.press("Control+s");
    await expect.poll(async () => String(await desktop.read("src/tides.js"))).toContain("harbour");
  });

  const replay = await replayOf(desktop, await desktop.raise("Runs"));
  const node = (path) => replay.getByRole("treeitem").and(page.getByTitle(path, { exact: true }));
  const endOf = async (number) => {
    await desktop.button(`End of turn ${number}`, replay).click();
    await expect(replay.locator(".toolbar").getByRole("status")).toHaveText(`Turn ${number} of 10`);
  };
  for (const [number, caption, path, light] of [
    [1, "a file is read", "src/tides.js", "Read"],
    [2, "a cat lights its file too", "package.json", "Read"],
    [3, "a grep is a sweep", "ports", "Searched"],
    [4, "one line is changed", "src/tides.js", "Changed line 5"],
    [5, "a file is made", "src/low.js", "Made"],
    [6, "a file is removed", "src/draft.js", "Removed"],
  ]) {
    await slide(`Turn ${number}: ${caption}`, async () => {
      await endOf(number);
      await expect(node(path)).toContainText(light);
      await expect(replay.getByRole("log")).toContainText(TEN_TURNS[number - 1].text);
      await expect(replay.getByRole("log")).not.toContainText(TEN_TURNS[number].text);
    });
  }
  await expect(node("ports")).toHaveAttribute("aria-expanded", "false");
  await slide("Any file opens as it was at that moment", async () => {
    await node("src/tides.js").dblclick();
    await expect(desktop.dialog).toContainText(/Math\.ceil.*return known/s);
  });
  await page.keyboard.press("Escape");
  await slide("It plays to the end", async () => {
    await replay.getByLabel("Speed").selectOption("16");
    await desktop.button("Play", replay).click();
    await expect(replay.getByRole("log")).toContainText(TEN_TURNS[9].text);
    await expect(desktop.button("Play", replay)).toBeVisible();
  });
  await slide("Turn 7 was a mistake", async () => {
    await endOf(7);
    await expect(replay.locator(".diff tr.added")).toContainText("const PERIOD = 12 * 60;");
  });
  await slide("Its undo first shows what will change", async () => {
    await desktop.button("Undo turn 7", replay).click();
    await expect(desktop.dialog.getByRole("listitem")).toHaveText([/src\/tides\.js/]);
  });
  await desktop.answer("Undo");
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await desktop.button("Copy a link to this moment", replay).click();
  await expect(page.getByText("Copied a link")).toBeVisible();
  const link = await page.evaluate(() => navigator.clipboard.readText());
  await desktop.button("Close", replay).click();
  await slide("The period is back, and turn 8 and the hand edit are kept", async () => {
    await expect(await desktop.raise("Writer")).toContainText(
      /12 \* 60 \+ 25;.*Math\.ceil.*Math\.round.*harbour/,
    );
  });
  expect(await desktop.sh("ls src")).toBe("low.js\ntides.js\n");

  await page.goto("about:blank");
  await page.goto(link);
  await slide("The link opens that moment", () =>
    expect(desktop.button("Undo turn 7", replay)).toBeVisible(),
  );
  await endOf(4);
  await desktop.button("Fork from this moment", replay).click();
  await desktop.answer("Fork", "Before low water");
  await expect(desktop.button("Before low water")).toBeVisible();
  const { items } = await (await desktop.api("GET", "/workspaces")).json();
  desktop.id = items.find(({ name }) => name === "Before low water").id;
  expect(await desktop.sh("ls src; grep -c ceil src/tides.js")).toBe("draft.js\ntides.js\n1\n");
});

test("a run is followed live, with its hosts and approvals", async ({ desktop, model, outside, slide }) => {
  await addProject(desktop);
  await desktop.useModel(model);
  const url = await outside.publish("/tides", "High at 06:10");
  await model.script(
    FIX[0],
    { ...shell("Now the harbour’s own table.", `curl -s ${url} | tee harbour.txt`), hold: true },
    FIX[2],
  );
  const replay = await replayOf(desktop, await desktop.prompt("Compare with the harbour."));
  await expect(replay.getByTitle("src/tides.js")).toContainText("Read");
  await expect(replay.getByRole("log")).toContainText("own table");
  await model.release();
  await desktop.button("Once", desktop.card(outside.host)).click();
  const contacts = replay.getByRole("list", { name: "Hosts and approvals" }).getByRole("listitem");
  await slide("The map, the output, the host and the approval arrive together", async () => {
    await expect(replay.getByTitle("harbour.txt")).toContainText(/Made.*High at 06:10/);
    await expect(contacts).toHaveText([/allowed/, /approved/]);
  });
  await desktop.button("End of turn 1", replay).click();
  await expect(contacts).toHaveCount(0);
  await expect(replay.getByTitle("harbour.txt")).toHaveClass(/unborn/);
});
