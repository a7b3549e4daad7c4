// WebKit opens a tab only during the click itself. So there it must be known beforehand that a
// preview needs one, and the tab opens empty while its link is asked for.
import { hearCookieless } from "./frame";

const CHECK_MS = 10_000;
let areFramesCookieless = false;

export function tabsNeedClick(): boolean {
  return navigator.vendor.startsWith("Apple") && parent === window;
}

/** Gives the function that takes the tab's address, or nothing if there is none after all. */
export function reserveTab(): (url?: string) => void {
  const tab = tabsNeedClick() ? window.open("") : null;
  if (tab) tab.opener = null;
  return (url) => {
    if (!url) tab?.close();
    else if (tab) tab.location.replace(url);
    else window.open(url, "_blank", "noreferrer");
  };
}

/** `url` is a preview's link that leads to no page of its app. */
export function checkFrames(url: string): void {
  const frame = Object.assign(document.createElement("iframe"), {
    hidden: true,
    referrerPolicy: "origin",
    src: url,
  });
  frame.sandbox.add("allow-scripts", "allow-same-origin");
  hearCookieless(document.body.appendChild(frame), () => (areFramesCookieless = true));
  setTimeout(() => frame.remove(), CHECK_MS);
}

export function previewsNeedTab(): boolean {
  return areFramesCookieless;
}
