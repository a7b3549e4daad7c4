import { Caddy, SITE } from "./caddy";
import { test as base } from "./fixtures";

export const BEHIND_TLS = { CHOIR_PUBLIC_URL: `https://${SITE}`, CHOIR_TRUSTED_PROXIES: "127.0.0.1" };

export const test = base.extend({
  // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  caddy: async ({}, use) => {
    const caddy = new Caddy();
    await use(caddy);
    await caddy.stop();
  },
  ignoreHTTPSErrors: true,
  proxy: async ({ caddy }, use) => use({ server: await caddy.route() }),
  server: async ({ server, caddy }, use) => {
    await caddy.serve(server);
    await use(server);
  },
});
