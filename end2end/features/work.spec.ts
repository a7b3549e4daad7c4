import { expect, ONE_PROCESS, test } from "../support/fixtures";

test.use(ONE_PROCESS);

const MANIFEST = `[frontends.tides]
folder = "public"

[verifiers.spelling]
command = "! grep -n Tied public/index.html"
paths = ["public"]

[verifiers.page]
frontend = "tides"
steps = [{ click = "Tomorrow" }, { expect = "07:02", caption = "Tomorrow’s high water" }]
`;
const site = (
  title,
  more = "",
) => `<!doctype html><html lang="en"><title>Tides</title><script src="/.choir/kit/watch.js"></script>
<body style="font:28px system-ui;padding:48px;background:#eaf4fa"><h1>${title}</h1><p>High water at <b id="time">06:14</b></p>
<button style="font:inherit" onclick="time.textContent = '07:02'">Tomorrow</button>${more}`;
const write = (content) => ({
  calls: [{ name: "write", arguments: { path: "public/index.html", content } }],
});

test("a work item is run until its verifiers pass, and their pictures are on the receipt", async ({
  page,
  desktop,
  model,
  slide,
}) => {
  await desktop.useModel(model);
  await desktop.write("choir.toml", MANIFEST.replace("paths", "pahts"));
  const work = await desktop.open("Work");
  await slide("A mistake in choir.toml is shown with its line", () =>
    expect(work.getByRole("alert")).toContainText("choir.toml, line 6: unknown field"),
  );
  await desktop.write("choir.toml", MANIFEST);
  await slide("A work item says what done means", async () => {
    await work
      .getByLabel("Description")
      .fill("Show the tides\nA page with today’s high water, and a button for tomorrow’s.");
    await work.getByLabel("Acceptance criteria").fill("Today’s time shows at once\nTomorrow takes one click");
    await work.getByLabel("page", { exact: true }).check();
  });
  await desktop.button("Save", work).click();
  await model.script(write(site("Tied table")), { text: "The page is ready." }, write(site("Tide table")), {
    text: "I fixed the title.",
  });
  await desktop.button("Run", work).dblclick();
  const runs = desktop.window("Runs");
  await slide("A failure goes back to the agent, which fixes it", async () => {
    await expect(runs.getByRole("status")).toHaveText("Succeeded", { timeout: 90_000 });
    await expect(runs.locator(".verifier .badge")).toHaveText(["Failed", "Passed", "Passed", "Passed"]);
  });
  expect((await (await desktop.api("GET", `/workspaces/${desktop.id}/runs`)).json()).items).toHaveLength(1);
  await slide("The receipt has the verifier’s slideshow", async () => {
    await runs.getByRole("tab", { name: "Receipt" }).click();
    await desktop.button("Next slide", runs).click();
    await page.keyboard.press("ArrowRight");
    await expect(runs.locator("figcaption")).toContainText("Tomorrow’s high water3 of 3");
    await expect(runs.locator(".slideshow img")).toHaveJSProperty("naturalWidth", 1280);
  });
  await slide("The item is done", async () =>
    expect((await desktop.raise("Work")).getByRole("status")).toHaveText("Done"),
  );
  await slide("Last good has moved", async () => {
    await work.getByRole("button", { name: /^Verifiers/ }).click();
    await expect(work.getByRole("region", { name: "Last good" })).toContainText("Turn 3");
  });
});

test("a frontend is promoted, pinned and rolled back", async ({ page, desktop, slide, consoleErrors }) => {
  const frontends = await desktop.open("Frontends");
  await slide("Nothing is declared yet", () => expect(frontends).toContainText("No frontends yet"));
  await desktop.button("Edit choir.toml", frontends).click();
  await expect(desktop.window("Writer")).toContainText("[verifiers.tests]");
  await desktop.button("Close", desktop.window("Writer").locator(".window-bar")).click();
  await desktop.write("public/index.html", site("Tide table"));
  await desktop.write("choir.toml", MANIFEST);
  const live = frontends.getByRole("region", { name: "Live" });
  const promote = async (number) => {
    await desktop.button("Promote", await desktop.raise("Frontends")).click();
    await expect(live).toContainText(`Release ${number},`, { timeout: 90_000 });
  };
  await slide("A verified release is live", () => promote(1));
  await desktop.button("Roll back", live).click();
  await slide("With no earlier release, rolling back asks", () =>
    expect(desktop.dialog).toContainText("Take this app offline?"),
  );
  await desktop.answer("Cancel");
  await desktop.button("Pin", live).click();
  await slide("Pinned, it is an app in the launcher", async () => {
    await desktop.button("Launcher").click();
    await expect(page.getByRole("dialog", { name: "Apps" })).toContainText(/tides\s*Tide tables/);
  });
  await page.keyboard.type("tid\n");
  const title = desktop.window("hosted").frameLocator("iframe").locator("h1");
  await slide("It opens in a window", () => expect(title).toHaveText("Tide table"));

  await desktop.write("public/index.html", site("Spring tides"));
  await promote(2);
  await expect(title).toHaveText("Spring tides");
  await desktop.button("Roll back", live).click();
  await expect(title).toHaveText("Tide table");

  consoleErrors.allow(/moon is not defined/);
  await desktop.write(
    "public/index.html",
    "<!doctype html><title>Tides</title><h1>With no watch.js</h1><script>moon()</script>",
  );
  await desktop.button("Force…", frontends).click();
  await desktop.answer("Force live");
  await slide("A release that the browser cannot boot is rolled back", async () => {
    await expect(frontends.locator(".release").first()).toContainText("moon is not defined");
    await expect(title).toHaveText("Tide table");
  });
  await desktop.button("Dismiss").click();
  await slide("On a phone", () => page.setViewportSize({ width: 390, height: 844 }));
});
