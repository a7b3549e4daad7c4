import { expect, test } from "../support/fixtures";
import { addRepository } from "../support/project";

test("a merge counts its conflicts, waits until each is settled, and brings all the rest", async ({
  desktop,
  slide,
  consoleErrors,
}) => {
  test.slow();
  consoleErrors.allow(/status of 409/);
  await addRepository(desktop);
  const write = (word) => `for name in a b c; do printf '${word}\\r\\nend\\r\\n' > $name.txt; done`;
  await desktop.sh(`echo '*.log' > .choirignore; ${write("base")}`);
  await desktop.button("Work in a copy").click();
  const runs = await desktop.prompt(`$ ${write("theirs")}`);
  await desktop.finished();
  await desktop.followUp(
    "$ git commit -q --allow-empty -m Calm; head -c 60M /dev/zero > chart.raw; echo 1 > run.log",
  );
  await expect(runs).toContainText("chart.raw");
  expect(await desktop.finished()).toBe("To review");
  await desktop.sh(write("ours"));

  await desktop.button("Merge", runs).click();
  const clash = (name) => desktop.dialog.getByRole("region", { name });
  await desktop.button("Merge this", clash("a.txt")).click();
  await slide("One of three is settled, so it cannot go on", async () => {
    await expect(desktop.dialog.getByRole("status")).toHaveText("1 of 3 conflicts settled.");
    await expect(desktop.button("Continue", desktop.dialog)).toBeDisabled();
  });
  await desktop.button("Keep mine", clash("b.txt")).click();
  await slide("Both versions can be kept", async () => {
    await clash("c.txt").getByLabel("Keep both").check();
    await expect(clash("c.txt")).toContainText("c (copy).txt");
  });
  await desktop.answer("Continue");
  await slide("The commit, the large file and the ignored file come too", () =>
    expect(desktop.dialog.getByRole("listitem")).toHaveText([
      "main moved forward 1 commit",
      /a\.txt/,
      /c \(copy\)\.txt/,
      /chart\.raw/,
      /run\.log/,
    ]),
  );
  await desktop.answer("Merge");
  await expect(runs.getByRole("status")).toHaveText("Merged");
  expect(await desktop.sh("head -qn1 a.txt b.txt c.txt 'c (copy).txt' run.log; git log -1 --format=%s")).toBe(
    "theirs\r\nours\r\nours\r\ntheirs\r\n1\nCalm\n",
  );

  await runs.getByRole("tab", { name: "Receipt" }).click();
  await expect(runs.getByRole("region", { name: "Files" })).toContainText("chart.raw");
  await expect(runs.getByRole("region", { name: "Git" })).toContainText("main moved forward 1 commit");
  await runs.getByRole("tab").first().click();
  await desktop.button("Replay", runs).last().click();
  await expect(desktop.window("Replay").locator(".turn-changes")).toContainText("chart.raw");
  await expect((await desktop.open("Audit")).getByText("Merged").first()).toBeVisible();
});

test("work in a copy outlasts a reload and a cancel, and is shown before it is deleted", async ({
  desktop,
  slide,
}) => {
  await desktop.write("notes.txt", "calm\n");
  await desktop.button("Work in a copy").click();
  await desktop.reload();
  await expect(desktop.button("Work in a copy")).toHaveAttribute("aria-pressed", "true");
  const runs = await desktop.prompt("$ echo wind > notes.txt; echo $((6 * 7)); sleep 600");
  await expect(runs).toContainText("42");
  await desktop.button("Cancel", runs).click();
  expect(await desktop.finished()).toBe("Cancelled");
  await expect(runs).toContainText("Its work is in a copy.");

  const sandboxes = await desktop.open("Sandboxes");
  await slide("Destroy names the work that was never merged", async () => {
    await desktop.button("Destroy", sandboxes).click();
    await expect(desktop.dialog).toContainText(/Copy: echo wind.*never merged:\s*notes\.txt/);
  });
  await desktop.answer("Cancel");

  await desktop.button("Drop", await desktop.raise("Runs")).click();
  await expect(desktop.dialog.getByRole("listitem")).toHaveText([/notes\.txt/]);
  await desktop.answer("Drop");
  await expect(runs).toContainText("Its copy was dropped");
  await desktop.followUp("$ echo storm > notes.txt");
  await expect(runs.getByRole("status")).toHaveText("To review");
  expect(String(await desktop.read("notes.txt"))).toBe("calm\n");
});

test.describe("with a host to ask about", () => {
  test.use({ settings: { CHOIR_PRIVATE_HOSTS: "127.0.0.2" } });

  test("Always, answered in a copy, holds for the original", async ({ desktop, outside }) => {
    await desktop.button("Work in a copy").click();
    const runs = await desktop.prompt(`$ curl -fsS ${outside.url}/hello`);
    await desktop.button("Always", desktop.card(outside.host)).click();
    await expect(runs).toContainText("hello from outside");
    expect(await desktop.sh(`curl -fsS ${outside.url}/hello`)).toContain("hello from outside");
  });
});
