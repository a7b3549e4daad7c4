// Writer's gutters: which lines have changed, and who wrote each.
import { Chunk } from "@codemirror/merge";
import { type EditorState, type Extension, StateEffect, StateField, type Text } from "@codemirror/state";
import { type EditorView, GutterMarker, gutter } from "@codemirror/view";

const DIFF_WITHIN = { timeout: 100 };

/** Another version of the text, and how the editor's differs from it. */
interface Compared {
  text: Text;
  chunks: readonly Chunk[];
}

export interface Authors {
  text: string;
  /** For each line of `text`, a place in `tags`. */
  lines: (number | null)[];
  tags: [label: string, tone: string][];
}

class Tag extends GutterMarker {
  constructor(
    override readonly elementClass: string,
    private readonly label = "",
  ) {
    super();
  }

  override eq(other: Tag): boolean {
    return this.elementClass === other.elementClass && this.label === other.label;
  }

  override toDOM(): Node {
    return document.createTextNode(this.label);
  }
}

/** It follows each edit, so that typing never compares the whole text again. */
function comparison(): [StateField<Compared | null>, (text: string | undefined) => StateEffect<unknown>] {
  const set = StateEffect.define<string | undefined>();
  const field = StateField.define<Compared | null>({
    create: () => null,
    update(old, { effects, docChanged, newDoc, changes, startState }) {
      const given = effects.find((effect) => effect.is(set));
      if (given) {
        const text = given.value === undefined ? null : startState.toText(given.value);
        return text && { text, chunks: Chunk.build(text, newDoc, DIFF_WITHIN) };
      }
      if (!old || !docChanged) return old;
      return { ...old, chunks: Chunk.updateB(old.chunks, old.text, newDoc, changes, DIFF_WITHIN) };
    },
  });
  return [field, (text) => set.of(text)];
}

const [base, compareWith] = comparison();
const [recorded, record] = comparison();
export { compareWith, record };

const lastChunkAt = ({ chunks }: Compared, place: number): Chunk | undefined =>
  chunks.findLast((chunk) => chunk.fromB <= place);

export const changedLines: Extension = [
  base,
  recorded,
  gutter({
    class: "changed-lines",
    lineMarker({ state }, { from }) {
      const compared = state.field(base);
      const chunk = compared && lastChunkAt(compared, from);
      if (!chunk) return null;
      if (from < chunk.toB) return new Tag(chunk.fromA === chunk.toA ? "added" : "changed");
      return from === chunk.fromB ? new Tag("removed") : null;
    },
    lineMarkerChange: ({ startState, state }) => startState.field(base) !== state.field(base),
  }),
];

/** A place in `tags`. -1 if the line is newer than what was recorded, and -2 if its author is not known. */
export function authorAt(state: EditorState, { lines }: Authors, place: number): number {
  const [compared, { from }] = [state.field(recorded), state.doc.lineAt(place)];
  const chunk = compared && lastChunkAt(compared, from);
  if (!compared || (chunk && from < chunk.toB)) return -1;
  const there = Math.min(from + (chunk ? chunk.toA - chunk.toB : 0), compared.text.length);
  return lines[compared.text.lineAt(there).number - 1] ?? -2;
}

/** Only the first of several lines by one author is labelled. A click puts the cursor there. */
export function authorsGutter(authors: Authors): Extension {
  const choose = (view: EditorView, { from }: { from: number }): boolean => {
    view.dispatch({ selection: { anchor: from } });
    return true;
  };
  return gutter({
    class: "authors",
    lineMarker({ state }, { from }) {
      const own = authorAt(state, authors, from);
      const [label, tone] = authors.tags[own] ?? [own === -1 ? "New" : "", ""];
      const isFirst = from === 0 || authorAt(state, authors, from - 1) !== own;
      return new Tag(`${tone} ${isFirst ? "first" : ""}`.trim(), isFirst ? label : "");
    },
    lineMarkerChange: ({ startState, state }) => startState.field(recorded) !== state.field(recorded),
    domEventHandlers: { click: choose },
  });
}
