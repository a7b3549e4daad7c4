import { expect, test } from "../support/fixtures";
import { addProject } from "../support/project";

// pi and Claude need a newer Node than Choir does. scripts/test finds one.
test.use({ settings: { PATH: [process.env.AGENT_NODE_FOLDER, process.env.PATH].filter(Boolean).join(":") } });
test.setTimeout(400_000);

const SLOW = { timeout: 150_000 };
const FILE = "/workspace/src/tides.js";
const RISKY = "git push";
const PICTURE =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";
/** Each agent has tools of its own. */
const CALLS = {
  pi: [
    ["read", { path: FILE }],
    ["edit", { path: FILE, edits: [{ oldText: "Math.floor", newText: "Math.ceil" }] }],
    ["bash", { command: "node test.js" }],
    ["bash", { command: RISKY }],
  ],
  Claude: [
    ["Read", { file_path: FILE }],
    ["Edit", { file_path: FILE, old_string: "Math.floor", new_string: "Math.ceil" }],
    ["Bash", { command: "node test.js" }],
    ["Bash", { command: RISKY }],
  ],
};

for (const [agent, calls] of Object.entries(CALLS)) {
  test(`${agent} is installed, and fixes the failing tests`, async ({ page, desktop, model, slide }) => {
    await addProject(desktop);
    await desktop.useModel(model);
    await model.setAsidesApart();
    const words = [
      "I’ll read the function first.",
      "It rounds down, and should round up.",
      "Now the tests.",
      "They pass, so I’ll push.",
    ];
    await model.script(
      ...calls.map(([name, input], place) => ({ text: words[place], calls: [{ name, arguments: input }] })),
      {
        thinking: "The push is not needed for the fix.",
        text: "It rounds up now, and all three tests pass.",
      },
      { text: "Because the next tide is never in the past." },
    );
    await page.getByLabel("Agent").selectOption(agent);
    const screenshot = { name: "failure.png", mimeType: "image/png", buffer: Buffer.from(PICTURE, "base64") };
    await page.locator(".prompt input[type=file]").setInputFiles(screenshot);
    await expect(page.getByRole("list", { name: "Attached" })).toBeVisible();
    const runs = await desktop.prompt("The tests fail. Fix them.");
    await slide(`${agent} is installed by its first run`, async () => {
      await desktop.button("Always", desktop.card("Allow this host?")).click();
      await expect(runs.locator(".step").first()).toContainText("npm http fetch");
    });
    await slide("What it asks leave for goes to the policy, and then to you", () =>
      expect(desktop.card(RISKY)).toBeVisible(SLOW),
    );
    await desktop.button("Approve", desktop.card(RISKY)).click();
    await slide("Its run reads like any other", async () => {
      await expect(runs.getByRole("status")).toHaveText("Succeeded");
      await expect(runs.locator(".step strong")).toHaveText(["Run", "Read", "Edit", "Run", "Run"]);
      await expect(runs).toContainText("pass  on the ebb");
      await expect(runs).toContainText("The push is not needed");
      await expect(runs.locator("tr.added")).toContainText("Math.ceil");
    });
    expect(JSON.stringify(await model.requests())).toContain('"media_type":"image/');
    await runs.getByRole("tab", { name: "Receipt" }).click();
    await expect(runs.getByRole("region", { name: "Files" }).locator("li")).toHaveText([/src\/tides.js/]);
    await expect(runs.getByRole("region", { name: "Approvals" })).toContainText(RISKY);
    await runs.getByRole("tab", { name: "Conversation" }).click();
    await slide("/ lists its own commands", async () => {
      await runs.getByLabel("Follow-up").fill("/comp");
      await expect(runs.getByRole("listbox").getByRole("option").first()).toContainText("/compact");
    });
    await slide("A follow-up resumes its session", async () => {
      await desktop.followUp("Why up?");
      await expect(runs).toContainText("never in the past", SLOW);
      expect(await desktop.finished()).toBe("Succeeded");
      await expect(runs).not.toContainText("with a recap");
    });
    await desktop.undo();
    await expect.poll(async () => String(await desktop.read("src/tides.js"))).toContain("Math.floor");
  });
}

test("a task with a picture works in a copy, which is reviewed and merged", async ({
  consoleErrors,
  page,
  desktop,
  model,
  slide,
}) => {
  await addProject(desktop);
  await desktop.useModel(model);
  const edit = { path: "src/tides.js", old_text: "Math.floor", new_text: "Math.ceil" };
  await model.script(
    { calls: [{ name: "edit", arguments: edit }] },
    { text: "It rounds up now, as in the chart." },
  );
  const bar = page.locator(".dock .prompt");
  await bar.locator("input[type=file]").setInputFiles([
    { name: "chart.png", mimeType: "image/png", buffer: Buffer.from(PICTURE, "base64") },
    { name: "tide table.csv", mimeType: "text/csv", buffer: Buffer.from("1,2\n") },
    { name: "wrong.txt", mimeType: "text/plain", buffer: Buffer.from("no") },
  ]);
  await desktop.button("Remove wrong.txt").click();
  await desktop.button("Work in a copy").click();
  await slide("Files go with the prompt", () =>
    expect(bar.getByRole("listitem")).toHaveText(["chart.png", "tide table.csv"]),
  );
  const runs = await desktop.prompt("Make the rounding match this chart.");
  await slide("The work waits in a copy", () => expect(runs.getByRole("status")).toHaveText("To review"));
  expect(JSON.stringify(await model.requests())).toContain(PICTURE);
  expect(String(await desktop.read("src/tides.js"))).toContain("Math.floor");

  await desktop.button("Open", runs).click();
  await expect(page.getByTitle("Workspaces")).toContainText("Copy: Make the rounding");
  await runs.getByRole("tab", { name: "Changes" }).click();
  await slide("The copy is a workspace, with a terminal and previews of its own", () =>
    expect(runs).toContainText("Math.ceil"),
  );
  await desktop.button("Merge", runs).click();
  await slide("A merge says what it will change", () => expect(desktop.dialog).toContainText("src/tides.js"));
  // The copy's own desktop may still be asking about it as it goes.
  consoleErrors.allow(/404/);
  await desktop.answer("Merge");
  await expect(page.getByTitle("Workspaces")).not.toContainText("Copy");
  await slide("Merged, it can be undone like any run", () =>
    expect(runs.getByRole("status")).toHaveText("Merged"),
  );
  expect(String(await desktop.read("src/tides.js"))).toContain("Math.ceil");
});
