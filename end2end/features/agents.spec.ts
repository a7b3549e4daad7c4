import { expect, test } from "../support/fixtures";
import { addProject } from "../support/project";

// pi and Claude need a newer Node than Choir does. scripts/test finds one.
test.use({ settings: { PATH: [process.env.AGENT_NODE_FOLDER, process.env.PATH].filter(Boolean).join(":") } });
test.setTimeout(400_000);

const SLOW = { timeout: 150_000 };
const FILE = "/workspace/src/tides.js";
const RISKY = "git push";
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
  test(`${agent} is installed, and mends the failing tests`, async ({ page, desktop, model, slide }) => {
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
      { text: "It rounds up now, and all three tests pass." },
    );
    await page.getByLabel("Agent").selectOption(agent);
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
    });
    await runs.getByRole("tab", { name: "Receipt" }).click();
    await expect(runs.getByRole("region", { name: "Files" }).locator("li")).toHaveText([/src\/tides.js/]);
    await expect(runs.getByRole("region", { name: "Approvals" })).toContainText(RISKY);
    await desktop.button("Undo", runs).click();
    await desktop.answer("Undo");
    await expect.poll(async () => String(await desktop.read("src/tides.js"))).toContain("Math.floor");
  });
}
