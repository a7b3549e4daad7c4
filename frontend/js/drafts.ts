// Which of Writer's drafts belong to nobody. Each open editor holds a lock on its own draft's key,
// which the browser gives up when the page goes, however that happens.
import { storedKeys } from "./storage";

/** Gives a function that lets go of it. */
export function holdDraft(key: string): () => void {
  const held = new Promise<() => void>((granted) => {
    navigator.locks?.request(key, () => new Promise<void>((release) => granted(release))).catch(() => {});
  });
  mine.add(key);
  return () => {
    mine.delete(key);
    released.add(key);
    void held.then((release) => release());
  };
}

/** A lock takes a moment to be granted or given up. */
const [mine, released] = [new Set<string>(), new Set<string>()];

export async function orphanedDrafts(prefix: string): Promise<string[]> {
  const keys = storedKeys().filter((key) => key.startsWith(prefix) && !mine.has(key));
  if (keys.length === 0) return [];
  const locks = await navigator.locks?.query().catch(() => undefined);
  const held = [...(locks?.held ?? []), ...(locks?.pending ?? [])].map(({ name }) => name);
  return keys.filter((key) => released.has(key) || !held.includes(key));
}
