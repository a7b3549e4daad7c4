// A system notification, shown alike by the page and by the service worker.
interface Notice {
  tag: string;
  title: string;
  body: string;
  workspace_id: string;
  run_id: string | null;
  needs_answer: boolean;
}

export function showNotice(registration: ServiceWorkerRegistration, json: string): Promise<void> {
  const { tag, title, body, workspace_id, run_id, needs_answer }: Notice = JSON.parse(json);
  const data = `/#${workspace_id}/${run_id ?? ""}`;
  return registration.showNotification(title, {
    body,
    tag,
    data,
    icon: "/icon-192.png",
    requireInteraction: needs_answer,
  });
}
