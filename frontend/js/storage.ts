// This browser's storage. A customised desktop has a new origin after each promotion, and as a
// frame it may be denied storage altogether, so its frame keeps things for it.
let borrowed: { items: Map<string, string>; share: (key: string, value?: string) => void } | undefined;

export function borrowStorage(items: [string, string][], share: (key: string, value?: string) => void): void {
  borrowed = { items: new Map(items), share };
}

/** Another tab has changed it. */
export function renewBorrowed(key: string, value: string | null): void {
  if (value === null) borrowed?.items.delete(key);
  else borrowed?.items.set(key, value);
}

/** Its drafts and prompts hold its files' text. */
export function forgetWorkspace(id: string): void {
  for (const key of storedKeys()) if (key.includes(id)) keep(key);
}

export function storedItems(): [string, string][] {
  try {
    return Object.entries(localStorage);
  } catch {
    return [];
  }
}

export function storedKeys(): string[] {
  try {
    return borrowed ? [...borrowed.items.keys()] : Object.keys(localStorage);
  } catch {
    return [];
  }
}

export function recall(key: string): string | undefined {
  try {
    return borrowed ? borrowed.items.get(key) : (localStorage.getItem(key) ?? undefined);
  } catch {
    return undefined;
  }
}

/** What there was no room for. Leaving the page would lose it, so the browser asks first. */
const unkept = new Set<string>();
addEventListener("beforeunload", (event) => unkept.size > 0 && event.preventDefault());

/** With no value, it forgets. Gives whether there was room. */
export function keep(key: string, value?: string): boolean {
  unkept.delete(key);
  try {
    if (borrowed) {
      renewBorrowed(key, value ?? null);
      borrowed.share(key, value);
    } else if (value === undefined) localStorage.removeItem(key);
    else localStorage.setItem(key, value);
    return true;
  } catch {
    if (value !== undefined && key.startsWith("choir.draft.")) {
      // Or an older draft would come back.
      keep(key);
      unkept.add(key);
    }
    return false;
  }
}
