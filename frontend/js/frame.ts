// The trusted side of a frame that holds a frontend. Nothing that the frame says is believed
// further than its own release: it can fail itself, keep its drafts, and open a link in a tab.
import { keep, storedItems } from "./storage";

const TICK_MS = 250;
/** After its page has loaded. */
const UNWATCHED_TICKS = 8;
const SILENT_TICKS = 24;
const STARTING_TICKS = 480;
/** Shared with a desktop, unless the first id in the key is of something that it was not granted. */
const SHARED_KEY = /^choir\.(?:draft|prompt|layout|workspace|files|history)\.(?:.*?([0-9a-f]{32}))?/;

type Hear = (message: Record<string, unknown>) => void;

function listen(frame: HTMLIFrameElement, hear: Hear): void {
  const listener = ({ source, origin, data }: MessageEvent): void => {
    if (!frame.isConnected) removeEventListener("message", listener);
    else if (source === frame.contentWindow && origin === new URL(frame.src).origin && data) hear(data);
  };
  addEventListener("message", listener);
}

export function hearBootFailure(frame: HTMLIFrameElement, failed: (reason: string) => void): void {
  listen(
    frame,
    ({ choir, state, reason, mayPass }) =>
      choir === "boot" && state === "failed" && !mayPass && failed(String(reason)),
  );
}

/** `ended` gets a verdict as JSON. A desktop that says nothing has failed too. */
function judgeBoot(frame: HTMLIFrameElement, ended: (verdict: string) => void): void {
  let [isLoaded, isHeard, silent, all] = [false, false, 0, 0];
  const end = (verdict: BootVerdict): void => {
    clearInterval(ticks);
    if (frame.isConnected) ended(JSON.stringify(verdict));
  };
  const fail = (reason: string): void => end({ state: "failed", reason });
  const ticks = setInterval(() => {
    if (!frame.isConnected) return clearInterval(ticks);
    if (document.hidden) return;
    [silent, all] = [isLoaded || isHeard ? silent + 1 : 0, all + 1];
    if (!isHeard && silent > UNWATCHED_TICKS) fail("The page is blank, or has lost its `watch.js` script.");
    else if (silent > SILENT_TICKS) fail("The page stopped responding.");
    else if (all > STARTING_TICKS)
      end({ state: "failed", reason: "The page never finished starting.", mayPass: true });
  }, TICK_MS);
  frame.addEventListener("load", () => (isLoaded = true));
  listen(frame, ({ choir, state, reason, mayPass }) => {
    if (choir !== "boot") return;
    [isHeard, silent] = [true, 0];
    if (state === "ready") end({ state });
    if (state === "failed") end({ state, reason: String(reason), mayPass: mayPass === true });
  });
}

export function hostDesktop(frame: HTMLIFrameElement, ids: string[], ended: (verdict: string) => void): void {
  const isShared = (key: string): boolean => {
    const match = SHARED_KEY.exec(key);
    return match !== null && (match[1] === undefined || ids.includes(match[1]));
  };
  judgeBoot(frame, ended);
  listen(frame, ({ choir, key, value, url }) => {
    if (choir === "recall") {
      const kept = storedItems().filter(([name]) => isShared(name));
      frame.contentWindow?.postMessage({ choir: "kept", kept }, new URL(frame.src).origin);
    } else if (choir === "keep" && typeof key === "string" && isShared(key)) {
      keep(key, typeof value === "string" ? value : undefined);
    } else if (
      choir === "open" &&
      typeof url === "string" &&
      /^https?:\/\//.test(url) &&
      navigator.userActivation?.isActive
    ) {
      open(url, "_blank", "noreferrer");
    } else if (choir === "approval" && navigator.userActivation?.isActive) {
      document.querySelector<HTMLElement>(".approval pre")?.focus();
    }
  });
}
