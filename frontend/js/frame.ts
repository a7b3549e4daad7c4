// The trusted side of a frame that holds a frontend. Nothing that the frame says is believed
// further than its own release: it can fail itself, keep its drafts, and open a link in a tab.
import { keep, storedItems } from "./storage";

const TICK_MS = 250;
/** After its page has loaded. */
const UNWATCHED_TICKS = 8;
const SILENT_TICKS = 24;
const STARTING_TICKS = 480;
/** A key of this kind is shared with a desktop if its first id is one that was granted. */
const OWNED_KEY = /^choir\.(?:draft|prompt|layout|workspace)\..*?([0-9a-f]{32})/;
const PREFERENCES = ["choir.files.view", "choir.history.side-by-side"];

/** app/src/shell/frame.rs reads these. */
type News =
  | { kind: "failed"; reason: string; may_pass: boolean }
  | { kind: "busy"; is_busy: boolean }
  | { kind: "unheard" | "unkept" };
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

export function hearCookieless(frame: HTMLIFrameElement, refused: (unused: number) => void): void {
  listen(frame, ({ choir }) => choir === "cookieless" && refused(0));
}

function judgeBoot(frame: HTMLIFrameElement, report: (news: News) => void): void {
  let [isLoaded, isHeard, silent, all] = [false, false, 0, 0];
  const end = (news: News): void => {
    clearInterval(ticks);
    report(news);
  };
  const fail = (reason: string, may_pass: boolean): void => end({ kind: "failed", reason, may_pass });
  const ticks = setInterval(() => {
    if (!frame.isConnected) return clearInterval(ticks);
    if (document.hidden) return;
    [silent, all] = [isLoaded || isHeard ? silent + 1 : 0, all + 1];
    // The server has seen that the page has its watcher, so silence is this browser's own trouble.
    if (!isHeard && (silent > UNWATCHED_TICKS || all > STARTING_TICKS)) end({ kind: "unheard" });
    else if (silent > SILENT_TICKS) fail("The page stopped responding.", false);
    else if (all > STARTING_TICKS) fail("The page never finished starting.", true);
  }, TICK_MS);
  frame.addEventListener("load", () => (isLoaded = true));
  listen(frame, ({ choir, state, reason, mayPass }) => {
    if (choir !== "boot") return;
    [isHeard, silent] = [true, 0];
    if (state === "ready") clearInterval(ticks);
    if (state === "failed") fail(String(reason), mayPass === true);
  });
}

export function sendLink(hash: string): void {
  const frame = document.querySelector<HTMLIFrameElement>(".framed iframe");
  if (hash) frame?.contentWindow?.postMessage({ choir: "go", hash }, new URL(frame.src).origin);
}

export function hostDesktop(frame: HTMLIFrameElement, ids: string[], onNews: (json: string) => void): void {
  const report = (news: News): void => onNews(JSON.stringify(news));
  const isShared = (key: string): boolean =>
    PREFERENCES.includes(key) || ids.includes(OWNED_KEY.exec(key)?.[1] ?? "");
  const namesAnother = (key: string, value: string): boolean =>
    key.startsWith("choir.workspace.") && !ids.includes(value.slice(1, -1));
  judgeBoot(frame, report);
  const passOn = ({ key, newValue: value }: StorageEvent): void => {
    if (!frame.isConnected) removeEventListener("storage", passOn);
    else if (key && isShared(key) && !namesAnother(key, value ?? ""))
      frame.contentWindow?.postMessage({ choir: "renew", key, value }, new URL(frame.src).origin);
  };
  addEventListener("storage", passOn);
  listen(frame, ({ choir, key, value, url, isBusy }) => {
    if (choir === "busy") {
      report({ kind: "busy", is_busy: isBusy === true });
    } else if (choir === "recall") {
      const kept = storedItems().filter(([name, text]) => isShared(name) && !namesAnother(name, text));
      frame.contentWindow?.postMessage({ choir: "kept", kept }, new URL(frame.src).origin);
    } else if (choir === "keep" && typeof key === "string" && isShared(key)) {
      if (!keep(key, typeof value === "string" ? value : undefined)) report({ kind: "unkept" });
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
