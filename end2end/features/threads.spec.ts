// A thread as one conversation, on a laptop and on a phone.
import { PHONE } from "../support/desktop";
import { expect, test } from "../support/fixtures";
import { picture } from "../support/media";
import { MODEL_KEY } from "../support/processes";
import { FILES, addProject } from "../support/project";

const TASK = "Two tests fail. Find out why and fix it.";
const STEPS = ["Find the fault", "Fix it", "Run the tests"];

const call = (name, args) => ({ name, arguments: args });
const write = (path, content) => ({ calls: [call("write", { path, content })] });
const plan = (done) =>
  call("plan", {
    steps: STEPS.map((text, at) => ({
      text,
      status: at < done ? "completed" : at === done ? "in_progress" : "pending",
    })),
  });
const lastRequest = async (model) => (await model.requests()).at(-1).body;
const heard = async (model) => JSON.stringify((await lastRequest(model)).messages);

async function goBack(desktop, message, text) {
  const runs = desktop.window("Runs");
  await desktop.button("Go back to this message", runs.locator(".message", { hasText: message })).click();
  await runs.getByLabel("Message", { exact: true }).fill(text);
}

async function wholeThread({ page, desktop, model, slide }) {
  const runs = desktop.window("Runs");
  const [status, composer] = [runs.getByRole("status"), runs.getByLabel("Follow-up")];
  await addProject(desktop);
  await desktop.useModel(model);

  await slide("@ completes a file in the prompt bar", async () => {
    await page.getByRole("textbox", { name: "Prompt" }).pressSequentially(`${TASK} See @tid`);
    await expect(page.getByRole("listbox").getByRole("option")).toHaveText(["src/tides.js"]);
  });
  await slide("The agent thinks, plans and reads", async () => {
    await model.script(
      { thinking: "The tests call one function, so I will read that first.", calls: [plan(0)] },
      { calls: [call("read", { path: "src/tides.js" }), call("search", { pattern: "nextHighWater" })] },
      {
        text: "It rounds the number of periods **down**.",
        hold: true,
        calls: [
          call("ask", { question: "At high water, which is next?", options: ["This one", "The one after"] }),
        ],
      },
    );
    await page.keyboard.press("Enter");
    await page.keyboard.press("Enter");
    await expect(runs.locator(".asked")).toHaveText(`${TASK} See @src/tides.js`);
    await expect(runs).toContainText("It rounds the number of periods down.");
    await expect(runs.locator(".thought").first()).toContainText("The tests call one function");
    await expect(runs.getByRole("list", { name: "Plan" }).getByRole("listitem")).toHaveText(STEPS);
    await expect(composer).toHaveAttribute("placeholder", /^Steer/);
  });
  await slide("It asks a question", async () => {
    await model.release();
    await expect(status).toHaveText("Waiting");
    await expect(composer).toHaveAttribute("placeholder", /^Answer/);
  });
  await slide("The edit and the command show in place", async () => {
    const progress = "for n in 10 50 100; do printf '\\rbuilding %s%%' $n; done; echo; node test.js";
    await model.script(
      {
        calls: [
          call("edit", { path: "src/tides.js", old_text: "Math.floor", new_text: "Math.ceil" }),
          call("execute", { command: progress }),
        ],
      },
      { calls: [plan(3)] },
      { text: "It rounds up now, at `src/tides.js:5`, and test.js passes. There is no src/moon.js." },
    );
    await desktop.button("This one", runs).click();
    await expect(status).toHaveText("Succeeded");
    expect(await heard(model)).toContain("This one");
    await expect(desktop.button("The one after", runs)).toBeDisabled();
    await expect(runs.locator(".step tr.added")).toHaveText(/^5\s*\+.*Math\.ceil/);
    await expect(runs.locator(".console")).toHaveText(/^building 100%\s+pass {2}at high water/);
    await expect(runs.locator(".plan[open]")).toContainText("3 of 3 done");
    await expect(runs.locator(".cost")).toHaveText(/^\$0\.\d*[1-9]/);
    await expect(runs.getByRole("meter", { name: "Context" })).toHaveText(/^\d+%$/);
  });
  await slide("A path in the reply opens Writer at its line", async () => {
    await expect(runs.getByRole("link")).toHaveText(["src/tides.js:5", "test.js"]);
    await runs.getByRole("link").first().click();
    await expect(desktop.window("Writer").locator(".cm-activeLine")).toContainText("Math.ceil");
  });
  await desktop.button("Close", desktop.window("Writer")).click();
  await slide("A follow-up goes on in the same conversation", async () => {
    await model.script(write("src/low.js", "export const LOW = 372;\n"), {
      text: "Low water is in src/low.js.",
    });
    await desktop.followUp("Add low water.");
    await expect(runs.getByRole("link", { name: "src/low.js" })).toBeVisible();
    expect(await desktop.finished()).toBe("Succeeded");
    expect(await heard(model)).toContain("It rounds up now");
    await expect(runs.locator(".entry")).toHaveCount(1);
  });
  await slide("Go back to a message, and reword it", () =>
    goBack(desktop, "Add low water.", "Add a changelog."),
  );
  await slide("Its files go back too", async () => {
    await model.script(write("CHANGELOG.md", "High water rounds up.\n"), { text: "I noted the fix." });
    await desktop.button("Send again", runs).click();
    await expect(desktop.dialog.getByRole("listitem")).toHaveText([/src\/low.js\s*Deleted/]);
  });
  await slide("What was left behind is folded away", async () => {
    await desktop.answer("Undo");
    await expect(runs).toContainText("I noted the fix.");
    await expect(status).toHaveText("Succeeded");
    await expect(runs).not.toContainText("Low water is in");
    expect(await heard(model)).not.toContain("Add low water.");
  });
  await runs.getByText("You went back on 1 message").click();
  await expect(runs.getByText("Low water is in")).toBeVisible();
  await slide("One diff covers the thread", async () => {
    await expect((await desktop.diff()).locator(".file-diff .path")).toHaveText([
      "CHANGELOG.md",
      "src/tides.js",
    ]);
  });
  await slide("Each run keeps its receipt", async () => {
    await runs.getByRole("tab", { name: "Conversation" }).click();
    await desktop.button("Receipt of this run", runs).first().click();
    await expect(runs.getByRole("region", { name: "Files" }).locator("li")).toHaveText([/src\/tides.js/]);
  });
  await slide("Rename it, and one undo takes it all back", async () => {
    await runs.getByRole("tab", { name: "Conversation" }).click();
    await runs.getByTitle("Rename the thread").click();
    await desktop.answer("Rename", "Round the tides up");
    await expect(runs.getByRole("heading", { name: "Round the tides up" })).toBeVisible();
    await desktop.undo();
  });
  expect(await desktop.sh("cat src/tides.js; ls")).toBe(
    `${FILES["src/tides.js"]}README.md\npackage.json\nsrc\ntest.js\n`,
  );
}

test("a whole thread, on a laptop", ({ page, desktop, model, slide }) =>
  wholeThread({ page, desktop, model, slide }));

test.describe(() => {
  test.use({ ...PHONE, inDarkToo: false });

  test("a whole thread, on a phone", async ({ page, desktop, model, slide }) => {
    await wholeThread({ page, desktop, model, slide });
    const runs = desktop.window("Runs");
    await slide("The list of threads is a page of its own", async () => {
      await desktop.button("All threads", runs).tap();
      await expect(runs.locator(".entry")).toHaveText([/Round the tides up/]);
    });
    await desktop.button("New thread", runs).tap();
    await page.keyboard.type("$ echo another\n");
    await expect(runs.locator(".output")).toHaveText(["another"]);
  });
});

test("a steer with a picture steers, and can be gone back on", async ({ server, desktop, model, slide }) => {
  const chart = picture(server, "chart.png", "mandelbrot=s=480x300");
  await desktop.useModel(model);
  await model.script(
    { text: "Looking.", hold: true, calls: [call("list", {})] },
    write("notes.txt", "from the chart\n"),
    { text: "I followed the chart." },
  );
  const runs = await desktop.prompt("Draw the tides.");
  await expect(runs).toContainText("Looking.");
  await runs
    .locator("input[type=file]")
    .setInputFiles({ name: "chart.png", mimeType: "image/png", buffer: chart });
  await expect(desktop.button("Remove chart.png")).toBeVisible();
  await desktop.followUp("Like this chart.");
  await model.release();
  await slide("The picture goes to the run at work", async () => {
    expect(await desktop.finished()).toBe("Succeeded");
    await expect(runs.locator(".message").last().locator("img")).toHaveJSProperty("naturalWidth", 480);
  });
  expect(await heard(model)).toContain(chart.toString("base64"));
  expect((await (await desktop.api("GET", `/workspaces/${desktop.id}/runs`)).json()).items).toHaveLength(1);

  await desktop.write("chart.png", chart);
  await model.script({ calls: [call("read", { path: "chart.png" })] }, { text: "I read it myself." });
  await goBack(desktop, "Like this chart.", "Read chart.png yourself.");
  await runs.getByLabel("Undo the changes to files").uncheck();
  await runs
    .locator(".rewording")
    .getByRole("button", { name: /^Remove/ })
    .click();
  await desktop.button("Send again", runs).click();
  await slide("Without its files, only the conversation goes back", async () => {
    await expect(runs).toContainText("I read it myself.");
    await expect(runs.getByText("I followed the chart.")).toBeHidden();
    await expect(runs.locator(".slideshow img")).toHaveJSProperty("naturalWidth", 480);
  });
  expect(await heard(model)).toContain("Looking.");
  expect(await heard(model)).not.toContain("Like this chart.");
  expect(await desktop.sh("cat notes.txt")).toBe("from the chart\n");
});

test("going back stops the agent first", async ({ desktop, model }) => {
  await desktop.useModel(model);
  await model.script({ text: "The wrong thing.", hold: true }, { text: "The right thing." });
  const runs = await desktop.prompt("Do one thing.");
  await expect(runs).toContainText("The wrong thing.");
  await goBack(desktop, "Do one thing.", "Do another.");
  await desktop.page.keyboard.press("Enter");
  await expect(runs.locator(".markdown")).toHaveText("The right thing.");
  expect(await heard(model)).not.toContain("Do one thing.");
});

test("the composer recalls prompts, lists commands, and chooses the model", async ({
  page,
  desktop,
  model,
  slide,
}) => {
  await desktop.write(
    ".agents/skills/release/SKILL.md",
    "---\nname: release\ndescription: Cut a release\n---\nTag it with care.\n",
  );
  await desktop.useModel(model);
  await desktop.api("POST", "/settings/models", {
    api: "anthropic",
    url: model.url,
    model: "claude-sonnet-5-6",
    key: MODEL_KEY,
  });
  await desktop.prompt("$ echo elsewhere");
  expect(await desktop.finished()).toBe("Succeeded");
  await model.script({ text: "One." }, { text: "Two." }, { text: "Released." });
  const runs = await desktop.prompt("First");
  const composer = runs.getByLabel("Follow-up");
  await expect(runs.locator(".run-end")).toContainText("scripted");
  await expect(composer).toBeFocused();

  await runs.getByLabel("Model").selectOption({ label: "claude-sonnet-5-6" });
  await runs.getByLabel("Effort").selectOption("Low");
  await desktop.followUp("Second");
  await expect(runs.locator(".run-end").nth(1)).toContainText("claude-sonnet-5-6");
  expect(await lastRequest(model)).toMatchObject({
    model: "claude-sonnet-5-6",
    output_config: { effort: "low" },
  });

  await desktop.reload();
  await expect(runs.getByLabel("Effort")).toHaveValue("Low");
  for (const [key, recalled] of [
    ["ArrowUp", "Second"],
    ["ArrowUp", "First"],
    ["ArrowUp", "$ echo elsewhere"],
    ["ArrowDown", "First"],
  ]) {
    await composer.press(key);
    await expect(composer).toHaveValue(recalled);
  }
  await composer.fill("A draft");
  await composer.press("ArrowUp");
  await expect(composer).toHaveValue("A draft");

  await slide("/ lists commands and skills", async () => {
    await composer.fill("/");
    await expect(runs.getByRole("listbox").getByRole("option")).toHaveText([
      /\/compact/,
      /\/release\s*Cut a release/,
    ]);
  });
  for (const key of ["ArrowDown", "Tab", "Enter"]) await page.keyboard.press(key);
  await expect(runs.locator(".run-end")).toHaveCount(3);
  expect(await heard(model)).toContain("Tag it with care.");
  expect((await lastRequest(model)).model).toBe("claude-sonnet-5-6");
  await slide("Compaction shows in place", async () => {
    await desktop.followUp("/compact");
    await runs.getByText("Compacted", { exact: true }).click();
    await expect(runs.getByText("Summary of the work so far.")).toBeVisible();
  });
});

test("a refusal carries its reason, and a retry counts down", async ({ desktop, model, slide }) => {
  await desktop.useModel(model);
  await model.script(
    { calls: [call("execute", { command: "sudo rm -rf build" })] },
    { status: 529, message: "Overloaded", headers: { "retry-after": "50" } },
  );
  const runs = await desktop.prompt("Clean up.");
  await slide("Say why", () =>
    desktop.card("sudo").getByLabel("Reason for refusing").fill("Use npm run clean."),
  );
  await desktop.button("Refuse").click();
  const timer = runs.getByRole("timer");
  await slide("The wait is counted down", () => expect(timer).toHaveText(/in \d+ seconds/));
  await expect(timer).not.toHaveText(await timer.textContent());
  expect(await heard(model)).toContain("Use npm run clean.");
  await desktop.button("Cancel", runs).click();
  expect(await desktop.finished()).toBe("Cancelled");
  await expect(timer).toBeHidden();
});

test("an MCP server is asked about, and a question that nobody sees is announced", async ({
  page,
  desktop,
  model,
  slide,
}) => {
  await desktop.write(
    ".mcp.json",
    JSON.stringify({ mcpServers: { tides: { command: "node", args: ["server.js"] } } }),
  );
  await desktop.useModel(model);
  await model.script(
    { text: "One moment.", hold: true, calls: [call("ask", { question: "Which harbour?" })] },
    { text: "Noted." },
  );
  const runs = await desktop.prompt("Find the tides.");
  const card = page.getByRole("region", { name: "Start this MCP server?" });
  await slide("The card shows what would run", () => expect(card).toContainText("node server.js"));
  await desktop.button("Refuse", card).click();
  await expect(runs.locator(".notice")).toContainText("was not accepted");
  await desktop.button("Close", runs).click();
  await model.release();
  await expect(page.locator(".toast")).toContainText("Which harbour?");
  await desktop.open("Runs");
  await desktop.followUp("Dover.");
  await slide("The answer can be typed", () => expect(runs).toContainText("Noted."));
  expect(await heard(model)).toContain("Dover.");
});

test("a picture shows from the copy in which its run works", async ({ server, desktop, model }) => {
  await desktop.write("chart.png", picture(server, "chart.png"));
  await desktop.useModel(model);
  await model.script(
    { calls: [call("read", { path: "chart.png" })] },
    { text: "I saw chart.png." },
    { text: "Still here." },
  );
  await desktop.button("Work in a copy").click();
  const runs = await desktop.prompt("Look at the chart.");
  await expect(runs.locator(".slideshow img")).toHaveJSProperty("naturalWidth", 960);
  expect(await desktop.finished()).toBe("To review");
  await desktop.followUp("Again.");
  await expect(runs.locator(".markdown")).toHaveText(["I saw chart.png.", "Still here."]);
  await expect(runs.getByRole("link")).toHaveCount(0);
});

test("a long thread opens at its end, and loads the rest as it is scrolled", async ({
  page,
  desktop,
  model,
}) => {
  const ids = [];
  const reply = (number) => ({ text: `Reply ${number}.${"\n\nMore.".repeat(12)}` });
  await desktop.useModel(model);
  for (let number = 1; number <= 14; number++) {
    await model.script(reply(number));
    const request = { prompt: `Message ${number}.`, follows: ids.at(-1) };
    ids.push((await (await desktop.api("POST", `/workspaces/${desktop.id}/runs`, request)).json()).id);
  }
  const last = async () => (await (await desktop.api("GET", `/runs/${ids.at(-1)}`)).json()).status;
  await expect.poll(last).toBe("succeeded");

  const loaded = new Set();
  page.on("request", (request) => /runs\/\w+\/events/.test(request.url()) && loaded.add(request.url()));
  const runs = await desktop.open("Runs");
  await expect(runs.getByText("Reply 14.")).toBeInViewport();
  expect(loaded.size).toBeLessThanOrEqual(6);
  await expect(async () => {
    await runs.getByRole("log").evaluate((log) => log.scrollIntoView());
    await expect(runs.getByText("Reply 1.")).toBeInViewport({ timeout: 500 });
  }).toPass();
  expect(loaded.size).toBe(14);

  // What is being read stays where it is while more arrives.
  await model.script(reply(15));
  await desktop.api("POST", `/workspaces/${desktop.id}/runs`, { prompt: "More.", follows: ids.at(-1) });
  await expect(runs.locator(".run-end")).toHaveCount(15);
  await expect(runs.getByText("Reply 1.")).toBeInViewport();
  await desktop.button("Go to the end", runs).click();
  await expect(runs.getByText("Reply 15.")).toBeInViewport();

  await desktop.button("Close", runs).click();
  await page.evaluate((hash) => (location.hash = hash), `${desktop.id}/${ids[4]}`);
  await expect(runs.getByText("Reply 5.")).toBeInViewport();
});
