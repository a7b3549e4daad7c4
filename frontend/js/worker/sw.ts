// The service worker. It keeps only the offline page, so no page and no API reply can go stale.
import { showNotice } from "../notice";

declare const self: ServiceWorkerGlobalScope;
/** The server puts it in front of this script. */
declare const BUILD: string;

const OFFLINE_PAGE = "/offline";
const OFFLINE_FILES = ["style.css", "offline.js", "icon.svg"].map((name) => `/assets/${BUILD}/${name}`);
const PROXY_FAILURES = [502, 503, 504];

async function pageOrOffline(request: Request): Promise<Response> {
  const reply = await fetch(request).catch(() => Response.error());
  const isDown = reply.type === "error" || PROXY_FAILURES.includes(reply.status);
  return (isDown && (await caches.match(OFFLINE_PAGE))) || reply;
}

async function dropOlderBuilds(): Promise<void> {
  const older = (await caches.keys()).filter((name) => name !== BUILD);
  await Promise.all([...older.map((name) => caches.delete(name)), self.clients.claim()]);
}

async function goTo(address: string): Promise<void> {
  const [window] = await self.clients.matchAll({ type: "window" });
  await (window ? (await window.focus()).navigate(address) : self.clients.openWindow(address));
}

// No `skipWaiting`: in Chromium, a page that loads while workers change places can hang for good.
self.addEventListener("install", (event) => {
  event.waitUntil(caches.open(BUILD).then((cache) => cache.addAll([OFFLINE_PAGE, ...OFFLINE_FILES])));
});
self.addEventListener("activate", (event) => event.waitUntil(dropOlderBuilds()));
self.addEventListener("fetch", (event) => {
  const { request } = event;
  const { pathname } = new URL(request.url);
  if (request.mode === "navigate" && !pathname.startsWith("/api/")) {
    event.respondWith(pageOrOffline(request));
  } else if (OFFLINE_FILES.includes(pathname)) {
    event.respondWith(caches.match(request, { ignoreVary: true }).then((kept) => kept ?? fetch(request)));
  }
});
// Even with a window in front: Safari ends a subscription at the third push that shows nothing.
self.addEventListener(
  "push",
  (event) => event.data && event.waitUntil(showNotice(self.registration, event.data.text())),
);
self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(goTo(event.notification.data));
});
