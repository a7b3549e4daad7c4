// From one text to another, as CodeMirror's changes.
import { Chunk, diff } from "@codemirror/merge";
import { ChangeSet, type Text } from "@codemirror/state";

const DIFF_WITHIN = { timeout: 200 };

/** The least that will do, which is how a cursor keeps its place. */
export function byCharacter(old: Text, text: string): ChangeSet {
  const changes = diff(old.toString(), text, DIFF_WITHIN);
  const specs = changes.map(({ fromA, toA, fromB, toB }) => ({
    from: fromA,
    to: toA,
    insert: text.slice(fromB, toB),
  }));
  return ChangeSet.of(specs, old.length, "\n");
}

/** Lines are replaced whole, so that no letter of the old one is taken for a letter of the new. */
export function byLine(old: Text, next: Text): ChangeSet {
  const specs = Chunk.build(old, next, DIFF_WITHIN).map(({ fromA, toA, fromB, toB }) => {
    // A chunk ends after its last line's break, even if the text has none there.
    const lines = (text: Text, from: number, to: number): string[] =>
      from === to ? [] : text.sliceString(from, to - 1).split("\n");
    const [before, after] = [lines(old, fromA, toA), lines(next, fromB, toB)];
    let [from, to] = [fromA, toA];
    while (before.length > 0 && before[0] === after[0])
      [from] = [from + (before.shift()?.length ?? 0) + 1, after.shift()];
    while (before.length > 0 && before.at(-1) === after.at(-1))
      [to] = [to - (before.pop()?.length ?? 0) - 1, after.pop()];
    if (to <= old.length) return { from, to, insert: after.map((line) => `${line}\n`).join("") };
    return from === 0
      ? { from, to: old.length, insert: after.join("\n") }
      : { from: from - 1, to: old.length, insert: after.map((line) => `\n${line}`).join("") };
  });
  const changes = ChangeSet.of(specs, old.length, "\n");
  return changes.apply(old).eq(next)
    ? changes
    : ChangeSet.of({ from: 0, to: old.length, insert: next }, old.length);
}
