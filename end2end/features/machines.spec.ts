import { Desktop } from "../support/desktop";
import { LOST_CONNECTION, addAuthenticator, expect, test as base } from "../support/fixtures";
import { Fleet } from "../support/fleet";

const test = base.extend({
  fleet: async ({ context }, use, info) => {
    const fleet = new Fleet();
    await fleet.start();
    await use(fleet);
    for (const page of context.pages()) await page.goto("about:blank");
    await fleet.remove();
    await info.attach("the nodes' logs", { body: fleet.log });
  },
});

test.use({ inDarkToo: false });

const shell = (command) => ({ name: "execute", arguments: { command, mode: "shell" } });

test("the main job, across two servers and two workers that fail in turn", async ({
  page,
  fleet,
  model,
  slide,
  consoleErrors,
}) => {
  test.setTimeout(300_000);
  const desktop = new Desktop(page, fleet);
  const [terminal, runs] = [desktop.window("Terminal"), desktop.window("Runs")];
  const get = async (path) => (await desktop.api("GET", path)).json();
  const holder = async () => (await get(`/workspaces/${desktop.id}`)).host.name;
  let round = 0;
  // A line that is typed while the terminal finds its way back is dropped, as it should be.
  const runTests = (status) =>
    expect(async () => {
      round += 1;
      await desktop.type(`clear; sh test.sh; echo "round ${round}: exit $?"`);
      await expect(terminal).toContainText(`round ${round}: exit ${status}`, { timeout: 5000 });
    }).toPass({ timeout: 40_000 });

  await slide("Sign in through the load balancer. The tests fail on a worker", async () => {
    await addAuthenticator(page);
    await desktop.join();
    desktop.id = (await (await desktop.api("POST", "/workspaces", { name: "Tide tables" })).json()).id;
    await desktop.useModel(model);
    await desktop.write("sum.sh", "echo $(($1 - $2))\n");
    await desktop.write("test.sh", 'test "$(sh sum.sh 2 3)" = 5\n');
    await desktop.ready();
    await desktop.terminal();
    await runTests(1);
    expect(await holder()).toMatch(/^worker-/);
    expect(Math.min(...fleet.served)).toBeGreaterThan(5);
  });
  await slide("Give the agent a task", async () => {
    await model.script(
      { text: "First, the failure.", calls: [shell("sh test.sh")] },
      { text: "It subtracts.", hold: true, calls: [shell("sed -i 's/ - / + /' sum.sh")] },
      { text: "Now the tests.", hold: true, calls: [shell("sh test.sh")] },
      { text: "It adds now, and the tests pass." },
    );
    await desktop.prompt("The tests fail. Fix it.");
    await expect(runs).toContainText("It subtracts.");
  });
  await slide("One server is killed, and the run goes on", async () => {
    consoleErrors.allow(LOST_CONNECTION);
    await fleet.servers[0].stop("SIGKILL");
    await model.release();
    await expect(runs).toContainText("Now the tests.");
  });
  await slide("So are the other server and NATS, and it still ends", async () => {
    await fleet.servers[0].start();
    await fleet.servers[1].stop("SIGKILL");
    fleet.nats.kill("SIGKILL");
    await model.release();
    await expect(runs.getByRole("status")).toHaveText("Succeeded");
    for (const said of ["First, the failure.", "It subtracts.", "Now the tests.", "It adds now"]) {
      await expect(runs.getByText(said)).toHaveCount(1);
    }
    await runTests(0);
    await Promise.all([fleet.servers[1].start(), fleet.startNats()]);
  });
  await slide("Review the change, and undo it", async () => {
    await (await desktop.raise("Runs")).getByRole("tab", { name: "Changes" }).click();
    await expect(runs.locator(".diff tr.added")).toContainText("$1 + $2");
    await desktop.button("Undo", runs).click();
    await desktop.answer("Undo");
    await expect(runs.getByRole("status")).toHaveText("Undone");
    await runTests(1);
  });

  const first = await holder();
  const checkpoints = async () =>
    (await get(`/workspaces/${desktop.id}/checkpoints`)).items.map((one) => one.id);
  let acknowledged;
  await slide("The worker is killed in the middle of another run", async () => {
    await model.script(
      { text: "Once more.", calls: [shell("echo half > notes.txt")] },
      { text: "Thinking.", hold: true },
    );
    await desktop.prompt("Write some notes.");
    await expect(runs).toContainText("Thinking.");
    acknowledged = await checkpoints();
    consoleErrors.allow(/503 \(Service Unavailable\)/);
    await fleet.workers[first].stop("SIGKILL");
    await expect(runs.getByRole("status")).toHaveText("Interrupted", { timeout: 40_000 });
    await expect(page.locator(".host-down")).toContainText(`This workspace is on ${first}`);
  });
  await slide("Even after a reload, the desktop says where the workspace is", async () => {
    await desktop.reload();
    await expect(page.locator(".host-down")).toBeVisible();
    const sandboxes = await desktop.open("Sandboxes");
    await sandboxes.getByRole("tab", { name: "Isolation" }).click();
    await expect(sandboxes).toContainText(`${first} is down`);
  });
  await slide("The worker comes back, and the desktop with it", async () => {
    await fleet.workers[first].work();
    await expect(page.locator(".host-down")).toBeHidden();
    await expect(desktop.window("Sandboxes")).toContainText("In use");
    await runTests(1);
    expect(await checkpoints()).toEqual(expect.arrayContaining(acknowledged));
    expect(`${await desktop.read("notes.txt")}`).toBe("half\n");
  });
  await slide("It is drained, and the workspace moves to the other", async () => {
    await fleet.servers[0].command("worker", "drain", first);
    expect(await holder()).not.toBe(first);
    await runTests(1);
    await expect(await desktop.raise("Sandboxes")).toContainText(`Running on ${await holder()}`);
    const cursors = [...(await (await desktop.api("GET", "/events")).text()).matchAll(/^id: (\d+)/gm)];
    expect(cursors.map(([, cursor]) => Number(cursor))).toEqual(cursors.map((_, index) => index + 1));
  });
});
