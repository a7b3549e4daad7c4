// Small things about the page that are shorter here than through web-sys.
const MENU_MARGIN = 8;
const TOP_MARGIN = 8;
const POINTED_MS = 2500;

/** The time for today, and the date as well for any other day. */
const FORMATS = {
  today: new Intl.DateTimeFormat([], { timeStyle: "short" }),
  thisYear: new Intl.DateTimeFormat([], {
    month: "short",
    day: "numeric",
    hour: "numeric",
    minute: "2-digit",
  }),
  other: new Intl.DateTimeFormat([], { dateStyle: "medium" }),
};

export function formatTime(milliseconds: number): string {
  const [when, now] = [new Date(milliseconds), new Date()];
  if (Number.isNaN(when.getTime())) return "";
  if (when.toDateString() === now.toDateString()) return FORMATS.today.format(when);
  return (when.getFullYear() === now.getFullYear() ? FORMATS.thisYear : FORMATS.other).format(when);
}

export function formatDay(milliseconds: number): string {
  const when = new Date(milliseconds);
  return when.toDateString() === new Date().toDateString() ? "Today" : FORMATS.other.format(when);
}

export function isTouchScreen(): boolean {
  return matchMedia("(pointer: coarse)").matches;
}

/** The same whichever way up the screen is. */
export function screenSize(): string {
  return `${Math.max(screen.width, screen.height)}x${Math.min(screen.width, screen.height)}`;
}

/** Gives the keyboard to a window that has come to the front, unless a click already has. */
export function focusWithin(window: HTMLElement): void {
  requestAnimationFrame(() => {
    // The title has the keyboard only for want of anything better, as while an app loads.
    const isInside = window.contains(document.activeElement) && document.activeElement?.tagName !== "H2";
    if (isInside || document.querySelector("dialog[open]")) return;
    const wanted = window.querySelectorAll<HTMLElement>("[data-focus], .xterm-helper-textarea, .cm-content");
    const target = [...wanted].find((element) => element.offsetParent) ?? window.querySelector("h2");
    target?.focus({ preventScroll: true });
  });
}

/** For a field that appears late in the front window. On a touch screen it would raise the keyboard. */
export function focusIfIdle(field: HTMLElement): void {
  requestAnimationFrame(() => {
    const isIdle = document.activeElement?.matches("body, .window-bar h2");
    if (isIdle && field.closest(".window.front") && matchMedia("(pointer: fine)").matches) field.focus();
  });
}

/** Takes an element or its id. */
export function reveal(target: HTMLElement | string): void {
  (typeof target === "string" ? document.getElementById(target) : target)?.scrollIntoView({
    block: "nearest",
  });
}

/** Opens it at a point, or as near as fits, and lets the arrow keys go round its items. */
export function showMenu(dialog: HTMLDialogElement, x: number, y: number): void {
  dialog.showModal();
  const within = (at: number, size: number, room: number): string =>
    `${Math.max(MENU_MARGIN, Math.min(at, room - size - MENU_MARGIN))}px`;
  dialog.style.inset = `${within(y, dialog.offsetHeight, innerHeight)} auto auto ${within(x, dialog.offsetWidth, innerWidth)}`;
  const items = [...dialog.querySelectorAll("button")];
  dialog.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    items.at((items.findIndex((item) => item === document.activeElement) + step) % items.length)?.focus();
  };
}

export function onResize(element: HTMLElement, resized: (count: number) => void): void {
  new ResizeObserver((entries) => element.clientWidth > 0 && resized(entries.length)).observe(element);
}

/** Says each time that an element comes near its scroller's view, or leaves it. */
export function watchNearness(
  element: HTMLElement,
  margin: number,
  onChange: (isNear: boolean) => void,
): () => void {
  const options = { root: element.closest(".scroll"), rootMargin: `${margin}px` };
  const observer = new IntersectionObserver(
    (entries) => onChange(entries.at(-1)?.isIntersecting ?? false),
    options,
  );
  observer.observe(element);
  return () => observer.disconnect();
}

let holding = 0;

/** Unlike `scrollIntoView`, it moves nothing but its own scroller. It holds it there for some `frames` more. */
export function scrollToTop(element: Element, frames: number): void {
  if (!element.isConnected) return;
  cancelAnimationFrame(holding);
  if (frames > 0) holding = requestAnimationFrame(() => scrollToTop(element, frames - 1));
  const scroller = element.closest(".scroll");
  const margin = TOP_MARGIN + parseFloat(getComputedStyle(element).scrollMarginTop);
  scroller?.scrollBy(0, element.getBoundingClientRect().top - scroller.getBoundingClientRect().top - margin);
}

/** Scrolls to what follows a mark, and rings it for a moment. */
export function pointOut(mark: Element): void {
  const target = mark.nextElementSibling;
  if (!target) return;
  scrollToTop(target, 0);
  target.animate(
    { outline: ["2px solid var(--accent)", "2px solid transparent"], outlineOffset: ["3px", "3px"] },
    POINTED_MS,
  );
}

/** Up and Down go from one line's number to the next, through a whole diff. */
export function stepThroughLines(event: KeyboardEvent): void {
  const [step, from] = [{ ArrowDown: 1, ArrowUp: -1 }[event.key], event.target];
  if (!step || !(from instanceof HTMLElement) || !from.matches(".line-number")) return;
  event.preventDefault();
  const all = [...(from.closest(".diff")?.querySelectorAll<HTMLElement>(".line-number") ?? [])];
  all[all.indexOf(from) + step]?.focus();
}

export function copyText(text: string): Promise<void> {
  return navigator.clipboard.writeText(text);
}

export function download(href: string, name: string): void {
  Object.assign(document.createElement("a"), { href, download: name }).click();
}
