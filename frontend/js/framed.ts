// A customised desktop's side of its frame, which keeps its drafts and opens its links.
import { borrowStorage, renewBorrowed } from "./storage";

function tell(message: object): void {
  parent.postMessage(message, "*");
}

export function tellFrameBusy(isBusy: boolean): void {
  tell({ choir: "busy", isBusy });
}

function recall(): Promise<[string, string][]> {
  return new Promise((done) => {
    addEventListener(
      "message",
      ({ source, data }) => source === parent && data?.choir === "kept" && done(data.kept),
    );
    tell({ choir: "recall" });
  });
}

export async function joinFrame(): Promise<void> {
  if (parent === window) return;
  window.open = (url) => {
    tell({ choir: "open", url: String(url) });
    return null;
  };
  addEventListener("click", (event) => {
    const link = (event.target as Element).closest<HTMLAnchorElement>("a[target=_blank]");
    if (!link) return;
    event.preventDefault();
    window.open(link.href);
  });
  addEventListener(
    "keydown",
    (event) => event.altKey && event.shiftKey && event.code === "KeyY" && tell({ choir: "approval" }),
    true,
  );
  addEventListener("message", ({ source, data }) => {
    if (source === parent && data?.choir === "go") location.replace(data.hash);
    if (source === parent && data?.choir === "renew") renewBorrowed(data.key, data.value);
  });
  borrowStorage(await recall(), (key, value) => tell({ choir: "keep", key, value }));
}
