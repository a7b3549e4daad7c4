import { test as base, expect } from "@playwright/test";

import { slide } from "../slideshow/slide";
import { seriousFaults } from "./accessibility";
import { Desktop } from "./desktop";
import { ModelServer, Outside, Server } from "./processes";

export { expect };

export async function addAuthenticator(page) {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("WebAuthn.enable");
  const options = {
    protocol: "ctap2",
    transport: "internal",
    hasResidentKey: true,
    hasUserVerification: true,
    isUserVerified: true,
  };
  await devtools.send("WebAuthn.addVirtualAuthenticator", { options });
}

export const test = base.extend({
  settings: [{}, { option: true }],
  inDarkToo: [true, { option: true }],

  server: async ({ settings, context }, use, info) => {
    const server = new Server(settings);
    await server.start();
    await use(server);
    // A page that outlived its server would log errors.
    for (const page of context.pages()) await page.goto("about:blank");
    await server.remove();
    await info.attach("server log", { body: server.log });
  },

  // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  model: async ({}, use) => {
    const model = new ModelServer();
    await model.start();
    await use(model);
    model.child.kill();
  },

  outside: async ({ server }, use) => {
    const outside = new Outside();
    await outside.start(server.folder);
    await use(outside);
    outside.child.kill();
  },

  /** Any console error fails the test, unless the test has said that it causes it. */
  consoleErrors: [
    async ({ context }, use) => {
      const [errors, allowed] = [[], []];
      const note = (text) => allowed.some((pattern) => pattern.test(text)) || errors.push(text);
      context.on("console", (message) => message.type() === "error" && note(message.text()));
      context.on("weberror", (error) => note(error.error().stack || error.error().message));
      await use({ allow: (pattern) => allowed.push(pattern) });
      expect(errors).toEqual([]);
    },
    { auto: true },
  ],

  /** Each slide is also checked by axe. */
  slide: async ({ page, inDarkToo }, use) => {
    const faults = [];
    const show = async (shown, caption, step) => {
      await slide(shown, caption, step);
      faults.push(...(await seriousFaults(shown)).map((fault) => `${fault} (${caption})`));
    };
    await use(async (caption, step, shown = page) => {
      await show(shown, caption, step);
      if (!inDarkToo) return;
      await show(shown, `${caption} (dark)`, () => shown.emulateMedia({ colorScheme: "dark" }));
      await shown.emulateMedia({ colorScheme: "light" });
    });
    expect(faults).toEqual([]);
  },

  /** A browser that has an authenticator, and has not been to the server yet. */
  visitor: async ({ page, server }, use) => {
    await addAuthenticator(page);
    await use(new Desktop(page, server));
  },

  /** Signed in, with an empty workspace. */
  desktop: async ({ visitor }, use) => {
    await visitor.join();
    visitor.id = (await (await visitor.api("POST", "/workspaces", { name: "Tide tables" })).json()).id;
    await expect(visitor.button("Launcher")).toBeVisible();
    await visitor.ready();
    await use(visitor);
  },
});

export const LOST_CONNECTION =
  /ERR_CONNECTION_|ERR_INCOMPLETE_CHUNKED|ERR_INTERNET_DISCONNECTED|ERR_EMPTY_RESPONSE|WebSocket/;

/** Playwright can lose a frame that has a process of its own. The rules on origins and cookies are the same. */
export const ONE_PROCESS = {
  launchOptions: { executablePath: process.env.E2E_BROWSER, args: ["--disable-site-isolation-trials"] },
};
