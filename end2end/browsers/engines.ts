// Debian's own Firefox and WebKitGTK, by WebDriver. Playwright drives only its patched builds.
import { spawn } from "node:child_process";

import { expect } from "@playwright/test";
import { Builder } from "selenium-webdriver";

import { freePort } from "../support/ports";

export const ENGINES = {
  Firefox: {
    driver: (port) => ["geckodriver", `--port=${port}`],
    capabilities: {
      browserName: "firefox",
      "moz:firefoxOptions": {
        binary: process.env.FIREFOX,
        args: ["-headless"],
        // With no sound card, playing is an error.
        prefs: { "media.autoplay.default": 5, "media.autoplay.blocking_policy": 2 },
      },
    },
  },
  WebKit: {
    driver: (port) => ["xvfb-run", "-a", "-s", "-screen 0 1440x1000x24", "WebKitWebDriver", `--port=${port}`],
    capabilities: {
      browserName: "MiniBrowser",
      "webkitgtk:browserOptions": {
        binary: process.env.MINI_BROWSER,
        args: ["--automation"],
      },
    },
  },
};

export async function launch({ driver, capabilities }, proxy) {
  const port = await freePort();
  const [program, ...flags] = driver(port);
  // WebKit would speak TLS to a proxy that is named as `sslProxy`.
  const env = { ...process.env, https_proxy: proxy, HTTPS_PROXY: proxy };
  const child = spawn(program, flags, { env, detached: true, stdio: "ignore" });
  const end = () => {
    process.off("exit", end);
    process.kill(-child.pid);
  };
  // A test that times out never comes to `quit`.
  process.on("exit", end);
  const url = `http://127.0.0.1:${port}`;
  await expect.poll(() => fetch(`${url}/status`).then(({ ok }) => ok, String)).toBe(true);
  const all = {
    ...capabilities,
    acceptInsecureCerts: true,
    proxy: { proxyType: proxy ? "system" : "direct" },
  };
  const browser = await new Builder()
    .usingServer(url)
    .withCapabilities(all)
    .build()
    .catch((error) => {
      end();
      throw error;
    });
  await browser.manage().window().setRect({ width: 1440, height: 980 });
  return { browser, quit: () => browser.quit().finally(end) };
}
