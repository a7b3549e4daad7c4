// This browser's storage. A customised desktop has a new origin after each promotion, and as a
// frame it may be denied storage altogether, so its frame keeps things for it.
let borrowed: { items: Map<string, string>; share: (key: string, value?: string) => void } | undefined;

export function borrowStorage(items: [string, string][], share: (key: string, value?: string) => void): void {
  borrowed = { items: new Map(items), share };
}

export function storedItems(): [string, string][] {
  try {
    return Object.entries(localStorage);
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

/** With no value, it forgets. Gives whether there was room. */
export function keep(key: string, value?: string): boolean {
  try {
    if (borrowed) {
      if (value === undefined) borrowed.items.delete(key);
      else borrowed.items.set(key, value);
      borrowed.share(key, value);
    } else if (value === undefined) localStorage.removeItem(key);
    else localStorage.setItem(key, value);
    return true;
  } catch {
    return false;
  }
}
