import { BEHIND_TLS, test } from "../support/behind-caddy";
import { PREVIEW_HOSTS } from "../support/caddy";
import { customise, SLOW, within } from "../support/customised";
import { expect, ONE_PROCESS } from "../support/fixtures";
import { mainJob } from "../support/main-job";

const APP = `require("http").createServer((_, reply) => reply.end("High water at 06:14")).listen(3000)`;

const { launchOptions } = ONE_PROCESS;
test.use({
  inDarkToo: false,
  // Without this, Chromium makes no passkey under an authority that it does not know.
  launchOptions: { ...launchOptions, args: [...launchOptions.args, "--ignore-certificate-errors"] },
});

function preview(desktop, slide, hosts) {
  return slide("A preview, on a host of its own", async () => {
    await desktop.type(`node -e '${APP}'`);
    await desktop.button("Preview port 3000").click(SLOW);
    await expect(desktop.window("Preview").frameLocator("iframe").getByText("High water")).toBeVisible();
    expect(desktop.page.frames().at(-1).url()).toMatch(hosts);
  });
}

async function signInToCustomised(desktop, slide, hosts) {
  const { page, server } = desktop;
  await customise(desktop);
  await page.goto("about:blank");

  await desktop.api("POST", "/sign-out", {});
  await server.stop();
  await server.start();
  await slide("Straight after sign-in, the customised desktop loads through its sandbox", async () => {
    await page.goto(server.origin);
    await desktop.button("Sign in with a passkey").click();
    await expect(within(desktop).button("Launcher")).toBeVisible(SLOW);
    await within(desktop).ready();
    expect(page.mainFrame().childFrames()[0].url()).toMatch(hosts);
  });
}

test.describe(() => {
  test.use({ settings: { ...BEHIND_TLS, CHOIR_PREVIEW_DOMAIN: "previews.example.net" } });

  test("the main job, behind Caddy with TLS", async ({ visitor, model, slide, consoleErrors }) => {
    const hosts = /^https:\/\/[\w-]+\.previews\.example\.net\//;
    test.slow();
    // Caddy answers for a server that is restarting.
    consoleErrors.allow(/status of 502|ERR_HTTP2_PROTOCOL_ERROR/);
    await mainJob(visitor, model, slide, consoleErrors);
    await preview(visitor, slide, hosts);
    await signInToCustomised(visitor, slide, hosts);
  });
});

test.describe(() => {
  test.use({ settings: { ...BEHIND_TLS, CHOIR_PREVIEW_HOSTS: PREVIEW_HOSTS.join() } });

  test("a preview, with no wildcard certificate", async ({ desktop, slide }) => {
    await desktop.terminal();
    await preview(desktop, slide, /^https:\/\/p\d\.example\.net\//);
  });
});
