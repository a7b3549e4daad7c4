// The models in Settings.
import { PHONE } from "../support/desktop";
import { expect, test } from "../support/fixtures";
import { MODEL_KEY, ModelServer } from "../support/processes";

const saved = async (desktop) => (await desktop.api("GET", "/settings/model")).json();

async function act(desktop, model, action) {
  await desktop.button(`More for ${model}`).click();
  await desktop.choose(action);
}

test("add models, test them, and choose the default", async ({ desktop, model, slide }) => {
  const settings = await desktop.open("Settings");
  const rows = settings.getByRole("list", { name: "Models" }).getByRole("listitem");
  await slide("Providers are offered by name, and a hosted one needs its key", async () => {
    await settings.getByLabel("Provider").selectOption("OpenRouter");
    await desktop.button("Save", settings).click();
    await expect(settings.getByRole("alert")).toHaveText("Enter the API key for OpenRouter.");
  });
  await slide("A test says what to fix", async () => {
    await settings.getByLabel("Provider").selectOption("Another server");
    await settings.getByLabel("URL").fill(`${model.url}/v1`);
    await settings.getByLabel("API key").fill("sk-wrong");
    await settings.getByLabel("Model", { exact: true }).fill("scripted");
    await desktop.button("Test", settings).click();
    await expect(settings).toContainText("It does not work yet");
    await expect(settings.locator(".test-step.danger")).toContainText(/key/i);
  });
  const listed = settings.getByRole("radiogroup");
  await slide("The server lists its models", async () => {
    await settings.getByLabel("API key").fill(MODEL_KEY);
    await expect(settings.locator(".test-step")).toHaveCount(0);
    await desktop.button("List models", settings).click();
    await listed.getByRole("radio").last().check();
  });
  const first = await listed.locator("span").last().textContent();
  await expect(settings.getByLabel("Model", { exact: true })).toHaveValue(first);
  await desktop.button("Save", settings).click();
  await slide("The first is the default, and its test makes a round trip with a tool", async () => {
    await model.script(
      { calls: [{ name: "read", arguments: { path: "code.txt" } }] },
      { text: "Some number." },
    );
    await desktop.button("Test", rows).click();
    await expect(rows).toHaveText([/Default.*It works.*Tool call/s]);
  });

  await desktop.button("Add a model").click();
  await settings.getByLabel("Provider").selectOption("Another server");
  await settings.getByLabel("URL").fill(`${model.url}/v1`);
  await expect(settings.getByLabel("API key")).toHaveAttribute("placeholder", /^Saved/);
  await settings.getByLabel("Model", { exact: true }).fill("second");
  await settings.getByText("Limits and prices").click();
  await settings.getByLabel("Context window").fill("lots");
  await desktop.button("Save", settings).click();
  await expect(settings.getByRole("alert")).toContainText("lots is not a number of tokens");
  await settings.getByLabel("Context window").fill("64,000");
  await desktop.button("Save", settings).click();
  await slide("Keep several, and choose the default", async () => {
    await act(desktop, "second", "Make it the default");
    await expect(rows.filter({ hasText: "Default" })).toContainText(/second.*64,000 tokens · free/);
  });
  await slide("Each figure says where it comes from", async () => {
    await act(desktop, "second", "Edit");
    await expect(settings.locator("legend")).toHaveText([/As you entered/, /Free, since/]);
    await expect(settings.getByLabel("Input")).toHaveValue("");
    await settings.getByLabel("Cache write").scrollIntoViewIfNeeded();
  });
  await desktop.button("Save", settings).click();
  await expect(rows).toHaveCount(2);
  expect((await saved(desktop)).current).toMatchObject({
    has_key: true,
    entered: { context_tokens: 64_000, input_price: null },
  });

  await model.script({ text: "Hello." });
  await expect((await desktop.prompt("Say hello")).locator(".cost")).toHaveText("Free");
  await desktop.raise("Settings");
  await act(desktop, "second", "Remove");
  await desktop.answer("Remove");
  await expect(rows).toHaveText([new RegExp(`${first}\\s*Default`)]);
});

test.describe(() => {
  test.use({ ...PHONE, inDarkToo: false });

  test("changing a model's URL asks for the key", async ({ desktop, model, slide }) => {
    const other = new ModelServer();
    await other.start();
    await desktop.useModel(model);
    const settings = await desktop.open("Settings");
    await slide("The list, on a phone", () => expect(settings).toContainText("$3.00 in, $15.00 out"));
    await act(desktop, "scripted", "Edit");
    await slide("The saved key stays with the old URL", async () => {
      await settings.getByLabel("URL").fill(other.url);
      await expect(settings.getByRole("alert")).toContainText("Enter the key for this URL.");
    });
    await desktop.button("Save", settings).click();
    await expect(settings.getByRole("alert").last()).toContainText("Enter the API key for");
    expect((await saved(desktop)).current).toMatchObject({ url: model.url, has_key: true });

    await settings.getByLabel("API key").fill(MODEL_KEY);
    await desktop.button("Save", settings).click();
    await expect(settings).toContainText("The agent uses scripted");
    await other.script({ text: "From the new one." });
    await expect(await desktop.prompt("Say hello")).toContainText("From the new one.");
    other.child.kill();
  });
});
