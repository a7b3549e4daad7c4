import { expect, test } from "../support/fixtures";

test("a command from the prompt bar can be cancelled and undone, and History restores", async ({
  desktop,
  slide,
  consoleErrors,
}) => {
  await desktop.write("notes.txt", "first\n");
  const runs = await desktop.prompt("$ echo second > notes.txt; echo working; sleep 600");
  await slide("It needs no model", () => expect(runs.locator(".output")).toHaveText("working"));
  await desktop.button("Cancel", runs).click();
  await expect(runs.getByRole("status")).toHaveText("Cancelled");
  await slide("An undo that would lose a later edit asks first", async () => {
    consoleErrors.allow(/status of 409/);
    await desktop.write("notes.txt", "third\n");
    await desktop.button("Undo", runs).click();
    await expect(desktop.dialog).toContainText("The same lines were changed again later");
  });
  await desktop.answer("Cancel");
  expect(await desktop.sh("cat notes.txt")).toBe("third\n");
  const history = await desktop.open("History");
  await slide("Restore an earlier moment", async () => {
    await history.locator(".entry").last().click();
    await desktop.button("Restore", history).click();
    await desktop.answer("Restore");
    await expect(history.locator(".entry").first()).toContainText("Restored to: Saved notes.txt");
  });
  expect(await desktop.sh("cat notes.txt")).toBe("first\n");
});

test("Runs explains a wrong key, and takes a follow-up", async ({ desktop, model, slide }) => {
  await desktop.api("PUT", "/settings/model", { api: "anthropic", url: model.url, key: "sk-wrong" });
  await desktop.reload();
  const runs = await desktop.prompt("Say hello");
  await slide("The error names the cause", () =>
    expect(runs.getByRole("alert")).toContainText("The model key was refused"),
  );
  await desktop.useModel(model);
  await model.script(
    { text: "Hel", cut: true },
    { text: "Hello. <img src=x> ![a](https://x.example/a.png)" },
  );
  await slide("A cut stream is retried, and the model's HTML stays text", async () => {
    await runs.getByLabel("Follow-up").fill("Try again");
    await runs.getByLabel("Follow-up").press("Enter");
    await expect(runs.locator(".markdown")).toHaveText("Hello. <img src=x> a");
    await expect(runs).toContainText("cut off midway. Trying again.");
  });
});
