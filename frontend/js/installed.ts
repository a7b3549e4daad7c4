// The page's side of the service worker.
import { showNotice } from "./notice";

export function installWorker(): void {
  // Without one, as in a private window, the desktop works all the same.
  navigator.serviceWorker?.register("/sw.js").catch(() => {});
}

export function notify(notice: string): void {
  if (globalThis.Notification?.permission !== "granted") return;
  navigator.serviceWorker?.ready.then((registration) => showNotice(registration, notice)).catch(() => {});
}

/** Gives the subscription as JSON. An error's message is for the person. */
export async function subscribeToPush(applicationServerKey: string): Promise<string> {
  if (!("PushManager" in globalThis))
    throw new Error("This browser takes no pushes. On an iPhone, add Choir to the Home Screen first.");
  if ((await Notification.requestPermission()) !== "granted")
    throw new Error("Notifications are blocked for this site. Allow them in the browser’s settings.");
  const { pushManager } = await navigator.serviceWorker.ready;
  // An older one may be for another server key, or another person's session.
  await (await pushManager.getSubscription())?.unsubscribe();
  try {
    return JSON.stringify(await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey }));
  } catch {
    throw new Error(
      "The browser could not reach its push service. Notifications will still show while Choir is open.",
    );
  }
}
