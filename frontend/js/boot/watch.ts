// A page's first script. It judges whether the page booted, and tells the frame that it is in.
// It counts ticks, not time, so a busy machine or a hidden tab fails nothing.
import { isShown, ownText } from "./visible";

const TICK_MS = 250;
const STEADY_TICKS = 2;
const BLANK_TICKS = 12;
/** A hidden page is not judged until it shows, and what it throws by then is no part of its boot. */
const BOOT_ENDS_AFTER_MS = 3000;

function showsSomething(): boolean {
  const isInView = ({ top, left, bottom, right }: DOMRect): boolean =>
    bottom > 0 && right > 0 && top < innerHeight && left < innerWidth;
  const hasContent = (element: Element): boolean =>
    ownText(element) !== "" ||
    element.shadowRoot !== null ||
    element.matches("img, svg, canvas, video, iframe, input");
  return [...document.querySelectorAll("body, body *")].some(
    (element) => hasContent(element) && isShown(element) && isInView(element.getBoundingClientRect()),
  );
}

function tell(verdict: BootVerdict): void {
  if (globalThis.choirBoot && globalThis.choirBoot.state !== "starting") return;
  globalThis.choirBoot = verdict;
  if (parent !== window) parent.postMessage({ choir: "boot", ...verdict }, "*");
}

function watch(): void {
  let loadedAt = Infinity;
  const threw = (error: unknown): void => {
    if (performance.now() > loadedAt + BOOT_ENDS_AFTER_MS || String(error).startsWith("ResizeObserver loop"))
      return;
    tell({ state: "failed", reason: `A script threw: ${error}` });
  };
  const failed = (event: Event): void => {
    if (event instanceof ErrorEvent) threw(event.error ?? event.message);
    else if (event.target instanceof HTMLScriptElement)
      tell({
        state: "failed",
        reason: `${new URL(event.target.src, location.href).pathname} or one of its imports could not be loaded.`,
        mayPass: true,
      });
  };
  addEventListener("error", failed, true);
  addEventListener("unhandledrejection", (event) => threw(event.reason));
  let [steady, blank] = [0, 0];
  const ticks = setInterval(() => {
    if (globalThis.choirBoot?.state !== "starting") return clearInterval(ticks);
    const isLoaded = document.readyState === "complete" && !("starting" in document.documentElement.dataset);
    if (isLoaded) loadedAt = Math.min(loadedAt, performance.now());
    if (isLoaded && !document.hidden && innerHeight > 0)
      [steady, blank] = showsSomething() ? [steady + 1, 0] : [0, blank + 1];
    if (blank >= BLANK_TICKS) tell({ state: "failed", reason: "The page is blank." });
    else tell({ state: steady >= STEADY_TICKS ? "ready" : "starting" });
  }, TICK_MS);
  tell({ state: "starting" });
}

if (!globalThis.choirBoot) watch();
