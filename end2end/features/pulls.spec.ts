import { expect, test } from "../support/fixtures";

test.setTimeout(240_000);

const FILES = {
  "tides.js": "export const hours = (minutes) => Math.floor(minutes / 60);\n",
  "choir.toml": 'verifiers.rounding.command = "grep -q Math.ceil tides.js"\n',
};

test("/fix ends in a pull request, and a review in a follow-up", async ({
  page,
  visitor: desktop,
  server,
  outside,
  model,
  slide,
}) => {
  await outside.serve(server);
  await desktop.join();
  await desktop.useModel(model);
  await desktop.api("POST", "/workspaces", {
    name: "Tides",
    clone_url: await outside.repository("acme/tides", FILES),
  });
  await outside.ask("/github/issue", {
    number: 23,
    title: "High tide is an hour early",
    body: "It rounds down.",
  });
  const edit = (old_text, new_text) => ({
    name: "edit",
    arguments: { path: "tides.js", old_text, new_text },
  });
  await model.script(
    { text: "It should round up.", calls: [edit("floor", "ceil")], hold: true },
    { text: "It rounds up now." },
  );
  await desktop.ready();
  await desktop.prompt("/fix tides 23");
  const pulls = desktop.window("pulls");
  await slide("The agent works in a checkout of its own", () =>
    expect(pulls.getByRole("status")).toHaveText("Working"),
  );
  await model.release();
  await slide("Verified, committed and pushed by the bot", () =>
    expect(pulls.getByRole("link", { name: "#100" })).toBeVisible(),
  );
  expect((await outside.ask("/github/pulls"))[0].body).toContain("rounding: passed");

  await model.script(
    { calls: [edit("export", "// Rounds up, to be safe.\nexport")] },
    { text: "I added a comment that says why." },
  );
  await outside.ask("/github/comment", {
    login: "reviewer",
    association: "MEMBER",
    body: "Say why it rounds up.",
  });
  await expect
    .poll(async () => (await outside.ask("/github/pulls"))[0].comments[1]?.body)
    .toContain("Pushed a change");
  await slide("A reviewer’s comment got a push and a reply", () =>
    expect(pulls).toContainText("In review · acme/tides · 1 more run"),
  );
  await desktop.button("Settings", pulls).click();
  await slide("A project has a bot identity of its own", () =>
    desktop.dialog.getByLabel("The bot’s name").fill("Tide bot"),
  );
  await desktop.answer("Save");
  await expect(pulls).toContainText("commits as Tide bot");
  await desktop.button("Run", pulls).click();
  await slide("The follow-up’s run", async () => {
    await expect(desktop.window("Runs")).toContainText("Say why it rounds up.");
    await expect(desktop.window("Runs").getByRole("status").first()).toHaveText("Published");
  });
  await page.getByTitle("Workspaces").click();
  await expect(page.locator("#workspaces")).not.toContainText("Copy");
});
