// Proof, bisection, checked merges and comparisons. The README shows some of these slides.
import { keepPicture } from "../slideshow/slide";
import { expect, test } from "../support/fixtures";
import { MODEL_KEY, ModelServer } from "../support/processes";
import { FILES } from "../support/project";

const TIDES = `${FILES["src/tides.js"]}
export function nextLowWater(known, now) {
  return nextHighWater(known + PERIOD / 2, now);
}

export function clock(minutes) {
  const hours = Math.floor(minutes / 60) % 24;
  return \`\${hours}:\${minutes % 60}\`;
}
`;
const TESTS = `import assert from "node:assert";
import * as tides from "./src/tides.js";

assert.equal(tides.nextHighWater(0, 745), 745);
`;
const VERIFIER = '[verifiers.tests]\ncommand = "node test.js"\n';
const SLOW = { timeout: 90_000 };

const edit = (path, old_text, new_text) => ({ name: "edit", arguments: { path, old_text, new_text } });
const addTest = (line) => edit("test.js", "745), 745);", `745), 745);\n${line}`);
const ROUND_UP = edit("src/tides.js", "Math.floor((now", "Math.ceil((now");
const PAD = edit("src/tides.js", "minutes % 60}", 'String(minutes % 60).padStart(2, "0")}');
const TEST_EBB = addTest("assert.equal(tides.nextHighWater(0, 100), 745);");

async function addTides(desktop, model, files = { "choir.toml": VERIFIER }) {
  const all = { "package.json": FILES["package.json"], "src/tides.js": TIDES, "test.js": TESTS, ...files };
  for (const [path, content] of Object.entries(all)) await desktop.write(path, content);
  await desktop.useModel(model);
}

test("a proof marks the hunk that nothing checks, and one click has it tested", async ({
  page,
  desktop,
  model,
  slide,
}) => {
  await addTides(desktop, model, {});
  await model.script(
    { calls: [ROUND_UP, PAD, TEST_EBB] },
    { text: "It now rounds up, with a test. I also padded the minutes." },
  );
  const runs = await desktop.prompt("On the ebb it gives the last high water. Fix it.");
  const proof = runs.getByRole("region", { name: "Proof" }).filter({ visible: true });
  await slide("With no verifier, the project’s test command is offered", () =>
    expect(proof).toContainText("npm test"),
  );
  await desktop.button("Add it and prove this").click();
  await slide("The proof is three lines", () =>
    expect(proof.getByRole("listitem")).toHaveText(
      [/tests fail without the change/, /as they were still pass/, /Nothing checks 1 of 2 hunks/],
      SLOW,
    ),
  );
  await desktop.button("Show in the diff").click();
  await expect(runs.locator("tbody.unchecked")).toBeInViewport();
  await page.setViewportSize({ width: 1440, height: 1000 });
  await desktop.drag(runs.locator(".window-bar h2"), 0, 48 - (await runs.boundingBox()).y);
  await desktop.drag(runs.locator('[data-side="s"]'), 0, 140);
  await slide("The diff marks that hunk", async () => {
    await expect(runs.locator("tbody.unchecked")).toHaveText(/Nothing checks this.*padStart/s);
    await expect(runs.locator("tbody.unchecked .word").first()).toBeVisible();
    await runs.getByRole("region", { name: "The thread’s changes" }).evaluate((all) => all.scrollTo(0, 0));
    await keepPicture(page, runs, "proof");
  });

  await model.script(
    { calls: [addTest('assert.equal(tides.clock(65), "1:05");')] },
    { text: "The clock has a test now." },
  );
  await desktop.button("Ask the agent to test it", proof).click();
  await expect(runs.getByRole("log")).toContainText("src/tides.js, from line 15");
  await slide("The whole thread is proved anew", () =>
    expect(proof).toContainText("notices if any of its 2 hunks", SLOW),
  );
  await desktop.button("Receipt of this run").first().click();
  await proof.getByText("Log").first().click();
  await slide("Each run keeps its own, with the logs", () =>
    expect(proof.getByText("AssertionError").first()).toBeVisible(),
  );
  await page.setViewportSize({ width: 390, height: 844 });
  await slide("On a phone", () => expect(proof).toContainText("Nothing checks 1 of 2 hunks"));
});

test("a failed verifier leads to the turn that broke it, and to its undo", async ({
  page,
  desktop,
  model,
  slide,
}) => {
  await addTides(desktop, model, { "README.md": "# Tide tables\n" });
  const note = async (from, to) => {
    for (let n = from; n < to; n++) await desktop.write(`harbours/${n}.txt`, "High water at noon\n");
  };
  await note(0, 30);
  await model.script({ calls: [PAD, edit("src/tides.js", "60 + 25", "60 + 52")] }, { text: "Tidied." });
  const runs = await desktop.prompt("Tidy up the tide functions");
  expect(await desktop.finished()).toBe("Succeeded");
  await note(30, 72);
  await desktop.write("choir.toml", VERIFIER);
  await desktop.prompt("$ echo Dover >> README.md");
  await desktop.button("What broke this?", runs).click();

  const history = desktop.window("History");
  await slide("It names the turn, and the one hunk that matters", async () => {
    await expect(history.getByRole("region", { name: "The hunks that matter" })).toContainText("52", SLOW);
    await expect(history.locator(".suspect")).toContainText("Turn 1: Tidy up the tide functions");
    await expect(history).not.toContainText(/padStart|Narrowing/);
    await expect(history.locator("tr.added .word")).toBeVisible();
    await keepPicture(page, history, "bisection");
  });
  await desktop.button("Conversation", history).click();
  await expect(runs.getByRole("log")).toContainText("Tidied.");
  await desktop.button("Undo", await desktop.raise("History")).click();
  await desktop.answer("Undo");
  await expect.poll(async () => String(await desktop.read("src/tides.js"))).toBe(TIDES);

  await history.getByLabel("A command that fails now").fill("test -e never");
  await desktop.button("Find the change").click();
  await page.setViewportSize({ width: 390, height: 844 });
  await slide("What never passed blames nobody", () =>
    expect(history.getByRole("status")).toContainText("Either it never passed", SLOW),
  );
  await page.setViewportSize({ width: 1440, height: 900 });
  await desktop.button("All checkpoints").click();
  await desktop.button("What broke this?", history).click();
  await slide("History offers it too", () =>
    expect(desktop.button("tests", history.locator(".empty"))).toBeVisible(),
  );
});

test("a merge that would break the tests stops, and one click updates the copy", async ({
  page,
  desktop,
  model,
  slide,
  consoleErrors,
}) => {
  consoleErrors.allow(/status of 409/);
  await addTides(desktop, model);
  await model.script(
    { calls: [{ name: "read", arguments: { path: "src/tides.js" } }] },
    { calls: [addTest('assert.equal(tides.clock(745), "12:25");')] },
    { text: "The clock has a test." },
  );
  await desktop.button("Work in a copy").click();
  const runs = await desktop.prompt("Test the clock");
  expect(await desktop.finished()).toBe("To review");
  await desktop.write("src/tides.js", TIDES.replace("clock", "timeOfDay"));

  await desktop.button("Merge", runs).click();
  await slide("It names what was read and has changed since", () =>
    expect(desktop.dialog).toContainText(/read 1 file that changed here afterwards:\s*src\/tides\.js/),
  );
  await desktop.answer("Merge");
  await slide("The merged files fail, so nothing is merged", async () => {
    await expect(desktop.dialog).toContainText("tides.clock is not a function", SLOW);
    await keepPicture(page, runs, "merge");
  });
  await model.script({ calls: [edit("test.js", "clock", "timeOfDay")] }, { text: "It uses the new name." });
  await desktop.answer("Have the agent update its copy");
  await expect(runs).toContainText("It uses the new name.");
  expect(await desktop.finished()).toBe("To review");
  await desktop.button("Merge", runs).click();
  await desktop.answer("Merge");
  await expect(runs.getByRole("status")).toHaveText("Merged");
  await desktop.sh("grep timeOfDay test.js && node test.js");
});

test("two models get one task, and the better is kept", async ({ page, desktop, model, slide }) => {
  const other = new ModelServer();
  await other.start();
  try {
    const heading = (text) => ({
      name: "write",
      arguments: { path: "site/index.html", content: `<h1>${text}</h1>\n` },
    });
    await addTides(desktop, model, {
      "choir.toml": `${VERIFIER}[frontends.site]\nfolder = "site"\n`,
      "site/index.html": "<h1>Tides</h1>\n",
    });
    const cheap = {
      api: "anthropic",
      url: other.url,
      model: "scripted-mini",
      key: MODEL_KEY,
      input_price: 1,
      output_price: 5,
    };
    await desktop.api("POST", "/settings/models", cheap);
    await desktop.reload();
    await model.script({ calls: [ROUND_UP, TEST_EBB] }, { text: "Fixed, with a test." });
    await other.script(
      { calls: [ROUND_UP, heading("Tides, fixed"), addTest("tides.nextHighWater(0, 100);")] },
      { text: "Fixed." },
    );
    await page
      .getByRole("textbox", { name: "Prompt" })
      .fill("On the ebb it gives the last high water. Fix it.");
    await desktop.button("Compare several models").click();
    await slide("Choose who gets it", () => expect(desktop.dialog.getByLabel("Second")).toHaveValue("1"));
    await desktop.answer("Start");

    const runs = desktop.window("Runs");
    const [first, second] = ["scripted", "scripted-mini"].map((name) =>
      runs.getByRole("region", { name, exact: true }),
    );
    await slide("Their proofs, diffs and cost are side by side", async () => {
      await expect(first).toContainText("notices if its one hunk", SLOW);
      await expect(second).toContainText(/do not show that it works.*Nothing checks 2 of 2/s, SLOW);
      await expect(first.locator("tr.added .word")).toBeVisible();
      await keepPicture(page, runs, "comparison");
    });
    await runs.getByLabel("Previews").check();
    await slide("So are their apps", async () => {
      await expect(first.frameLocator("iframe").getByRole("heading")).toHaveText("Tides");
      await expect(second.frameLocator("iframe").getByRole("heading")).toHaveText("Tides, fixed");
    });
    await runs.getByLabel("Diffs").check();
    await desktop.button("Keep", first).click();
    await desktop.answer("Merge");
    await desktop.answer("Drop");
    await slide("One is kept, and the other dropped", async () => {
      await expect(first).toContainText("Kept");
      await expect(second).toContainText("Dropped");
    });
    expect(String(await desktop.read("test.js"))).toContain("(0, 100), 745)");
  } finally {
    other.child.kill();
  }
});
