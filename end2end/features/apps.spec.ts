import { expect, test } from "../support/fixtures";
import { addProject } from "../support/project";

test("Terminal keeps its shell, its screen and its size across a reload", async ({ desktop, slide }) => {
  const terminal = await desktop.terminal();
  const rowsMatch = async (round) => {
    await desktop.type(`echo ${round} $(stty size) $kept`);
    await expect(terminal).toContainText(
      new RegExp(`${round} ${await terminal.locator(".xterm-rows > div").count()} \\d+ yes`),
    );
  };
  await desktop.type("kept=yes; printf 'A\\xe2'; sleep 1; printf '\\x94\\x80B\\xffC\\n'");
  await expect(terminal).toContainText("A─B�C");
  await rowsMatch("cold");
  await slide("The same shell after a reload", async () => {
    await desktop.reload();
    await expect(terminal).toContainText("A─B�C");
    await desktop.button("Maximise", terminal).click();
    await rowsMatch("maximised");
  });
  await desktop.type("exit");
  await expect(terminal).toHaveCount(0);
});

test("Files makes, uploads, renames and deletes", async ({ page, desktop, slide }) => {
  await addProject(desktop);
  const files = await desktop.open("Files");
  const names = files.locator(".file-name");
  await slide("Folders come first", () =>
    expect(names).toHaveText(["src", "package.json", "README.md", "test.js"]),
  );
  await slide("Upload into a new folder", async () => {
    await desktop.button("New folder", files).click();
    await desktop.answer("Create", "a+b & c#1;50%");
    await desktop.button("a+b & c#1;50%", files).click();
    await files
      .locator("input[type=file]")
      .setInputFiles({ name: "<img src=x>.md", mimeType: "text/plain", buffer: Buffer.from("up") });
    await expect(names).toHaveText(["<img src=x>.md"]);
  });
  await desktop.button("Rename <img src=x>.md").click();
  await desktop.answer("Rename", "-rf");
  await expect(names).toHaveText(["-rf"]);
  expect(await desktop.sh("cat a+b*/-rf")).toBe("up");
  await slide("Deleting asks first", () => desktop.button("Delete -rf").click());
  await page.keyboard.press("Escape");
  await desktop.button("Delete -rf").click();
  await desktop.answer("Delete");
  await expect(files).toContainText("This folder is empty");
});

test("Writer changes only what was typed, and loses neither side of a conflict", async ({
  page,
  desktop,
  slide,
}) => {
  await desktop.sh("printf '\\xef\\xbb\\xbfone\\r\\ntwo\\r\\nthree' > a.sh; chmod 755 a.sh");
  await desktop.button("a.sh", await desktop.open("Files")).click();
  const writer = desktop.window("Writer");
  await slide("Edit and save", async () => {
    await writer.getByText("two").click();
    await page.keyboard.press("End");
    await page.keyboard.type("!");
    await page.keyboard.press("Control+s");
    await expect(writer.getByRole("status")).toHaveText("Saved");
  });
  expect(await desktop.sh("cat a.sh; stat -c %a a.sh")).toBe("\ufeffone\r\ntwo!\r\nthree755\n");
  await desktop.sh("sed -i s/one/ONE/ a.sh");
  await expect(writer).toContainText("ONE");
  await slide("A draft survives a reload, and a change on disk is pointed out", async () => {
    await page.keyboard.type("draft");
    await desktop.reload();
    await expect(writer).toContainText("draft");
    await desktop.sh("echo theirs > a.sh");
    await expect(writer.getByRole("alert")).toContainText("changed on disk");
  });
  await desktop.button("Save mine").click();
  await expect.poll(() => desktop.sh("cat a.sh")).toContain("draft");
});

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
  await slide("An undo that would lose a later edit is refused", async () => {
    consoleErrors.allow(/status of 409/);
    await desktop.write("notes.txt", "third\n");
    await desktop.button("Undo", runs).click();
    await expect(desktop.dialog).toContainText("The same lines were changed again later");
  });
  await desktop.answer("Close");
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

test("Auth makes and revokes a token", async ({ desktop, server, slide }) => {
  const auth = await desktop.open("Auth");
  await desktop.button("New token", auth).click();
  await slide("A token is shown once", () => desktop.answer("Create", "Backups"));
  const headers = { authorization: `Bearer ${await desktop.dialog.locator(".secret").textContent()}` };
  const status = async () => (await fetch(`${server.origin}/api/v1/me`, { headers })).status;
  await slide("Passkeys, sessions and tokens", async () => {
    await desktop.answer("Close");
    await expect(auth.getByRole("listitem")).toHaveCount(3);
  });
  expect(await status()).toBe(200);
  await desktop.button("Revoke", auth).click();
  await desktop.answer("Revoke");
  await expect.poll(status).toBe(401);
});
