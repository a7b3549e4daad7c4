// A customised desktop, and ways to break one.
import { expect } from "@playwright/test";

import { Desktop } from "./desktop";

export const SLOW = { timeout: 90_000 };

/** Each is a title, a command, and the reason that Choir gives. */
export const BAD_CHANGES = [
  [
    "A server that will not start",
    `echo 'require("exprss")' > server.cjs; sed -i 's/^folder.*/command = "node server.cjs"/' choir.toml`,
    "The server exited with status 1.",
  ],
  [
    "A script that throws at boot",
    "sed -i 's/await start/await strat/' public/desktop.js",
    "strat is not defined",
  ],
  ["A blank page", "echo 'body { opacity: 0 }' >> public/theme.css", "The page is blank."],
];

/** The desktop inside the frame. It follows the frame from release to release. */
export function within(desktop) {
  const frame = desktop.page.frameLocator(".framed iframe");
  const page = {
    locator: (...query) => frame.locator(...query),
    getByRole: (...query) => frame.getByRole(...query),
    keyboard: desktop.page.keyboard,
  };
  return new Desktop(page, desktop.server);
}

export async function approve(desktop) {
  await desktop.button("Approve with passkey", desktop.card("Make this your desktop?")).click(SLOW);
}

/** Makes the desktop's workspace, with no browser verifier, and promotes it. */
export async function customise(desktop) {
  const project = desktop.id;
  desktop.id = (await (await desktop.api("POST", "/desktop", {})).json()).workspace_id;
  await desktop.sh(`sed -i '/^\\[verifiers/,$d' choir.toml`);
  await desktop.api("POST", `/workspaces/${desktop.id}/frontends/desktop/promote`, {});
  await approve(desktop);
  const inner = within(desktop);
  await expect(inner.button("Launcher")).toBeVisible(SLOW);
  await inner.ready();
  return [inner, project];
}
