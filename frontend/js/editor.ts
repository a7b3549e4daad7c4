// CodeMirror. Only a line feed ends a line here, so any carriage return stays as it was.
import { defaultKeymap, history, historyKeymap, indentWithTab, isolateHistory } from "@codemirror/commands";
import { LanguageDescription, bracketMatching, syntaxHighlighting } from "@codemirror/language";
import { languages } from "@codemirror/language-data";
import { getChunks, getOriginalDoc, unifiedMergeView } from "@codemirror/merge";
import { highlightSelectionMatches, openSearchPanel, search, searchKeymap } from "@codemirror/search";
import { type ChangeSet, Compartment, EditorState, type Extension, Transaction } from "@codemirror/state";
import {
  EditorView,
  type ViewUpdate,
  drawSelection,
  highlightActiveLine,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";

import { byCharacter, byLine } from "./changes";
import { type Authors, authorAt, authorsGutter, changedLines, compareWith, record } from "./gutters";

const PAUSE_MS = 150;
const LONGEST_WITHOUT_PAUSE_MS = 2000;
const PROSE = /\.(md|markdown|txt)$/i;

export interface EditorOptions {
  parent: HTMLElement;
  name: string;
  onEdit: () => void;
  /** Typing has stopped for a moment, or the editor is going away. */
  onPause: () => void;
  /** How many parts of a proposed change still wait for an answer. */
  onReview: (parts: number) => void;
}

/** The library's own buttons answer only to a mouse. */
function reviewButton(
  label: string,
  kind: "accept" | "reject",
  act: (event: MouseEvent) => void,
): HTMLElement {
  const button = document.createElement("button");
  button.addEventListener("keydown", (event) => event.key === "Enter" && event.stopPropagation());
  return Object.assign(button, {
    name: kind,
    type: "button",
    textContent: label,
    onclick: act,
  });
}

export class Editor {
  private readonly view: EditorView;
  private readonly language = new Compartment();
  private readonly reviewing = new Compartment();
  private readonly undoing = new Compartment();
  private readonly naming = new Compartment();
  private readonly authoring = new Compartment();
  /** Where the edits are that can still be undone. */
  private edits: { from: number; to: number }[] = [];
  private beforeReview: EditorState | undefined;
  private pausedAt = 0;
  private choices = { accept: "Accept", reject: "Reject" };
  private pause: ReturnType<typeof setTimeout> | undefined;

  constructor(private readonly options: EditorOptions) {
    const extensions = [
      EditorState.lineSeparator.of("\n"),
      EditorView.clipboardInputFilter.of((pasted) => pasted.replaceAll("\r\n", "\n")),
      EditorView.updateListener.of((update) => this.updated(update)),
      this.naming.of([]),
      this.language.of([]),
      this.reviewing.of([]),
      // Ctrl+Enter asks the agent.
      keymap.of([
        ...defaultKeymap.filter(({ key }) => key !== "Mod-Enter"),
        ...historyKeymap,
        ...searchKeymap,
        indentWithTab,
      ]),
      syntaxHighlighting(classHighlighter),
      bracketMatching(),
      drawSelection(),
      highlightActiveLine(),
      highlightActiveLineGutter(),
      highlightSelectionMatches(),
      highlightSpecialChars(),
      this.undoing.of(history()),
      this.authoring.of([]),
      lineNumbers(),
      changedLines,
      search({ top: true }),
    ];
    this.view = new EditorView({ parent: options.parent, extensions });
    addEventListener("pagehide", this.flush);
    this.rename(options.name);
  }

  rename(name: string): void {
    this.options.name = name;
    const label = EditorView.contentAttributes.of({ "aria-label": name, tabindex: "0" });
    this.view.dispatch({
      effects: this.naming.reconfigure([label, PROSE.test(name) ? EditorView.lineWrapping : []]),
    });
    void this.highlight();
  }

  /** Another writer's change. Undo never takes it back. */
  show(text: string): void {
    const { state } = this.view;
    const changes = byLine(state.doc, state.toText(text));
    if (changes.empty) return;
    const selection =
      state.doc.length === 0 ? { anchor: 0 } : state.selection.map(byCharacter(state.doc, text));
    const isOverEdits = this.replacesEdits(changes);
    const shown = state.update({
      changes,
      selection,
      annotations: [Transaction.remote.of(true), Transaction.addToHistory.of(false)],
      // Undoing an edit in a line that has since been rewritten would damage that line.
      effects: isOverEdits ? this.undoing.reconfigure([]) : [],
    });
    if (this.view.inView) this.view.dispatch(shown);
    else {
      // Out of view, CodeMirror would draw every line that a change brings.
      this.view.setState(shown.state);
      this.follow(changes, false);
    }
    if (!isOverEdits) return;
    this.edits = [];
    this.view.dispatch({ effects: this.undoing.reconfigure(history()) });
  }

  replace(text: string): void {
    const changes = byCharacter(this.view.state.doc, text);
    if (!changes.empty) this.view.dispatch({ changes, annotations: isolateHistory.of("full") });
  }

  text(): string {
    return (this.isReviewing() ? getOriginalDoc(this.view.state) : this.view.state.doc).toString();
  }

  compareWith(text: string): void {
    this.view.dispatch({ effects: compareWith(text) });
  }

  /** `onCursor` hears who wrote the line that the cursor is in. With no `json`, the gutter goes. */
  showAuthors(json: string | undefined, onCursor: (author: number) => void): void {
    const authors: Authors | undefined = json === undefined ? undefined : JSON.parse(json);
    const extensions = (all: Authors): Extension => [
      authorsGutter(all),
      EditorView.updateListener.of(({ state }) => onCursor(authorAt(state, all, state.selection.main.head))),
    ];
    this.view.dispatch({
      effects: [record(authors?.text), this.authoring.reconfigure(authors ? extensions(authors) : [])],
    });
  }

  nameChoices(accept: string, reject: string): void {
    this.choices = { accept, reject };
  }

  review(original: string, proposed: string): void {
    const merging = unifiedMergeView({
      original: this.view.state.toText(original),
      gutter: false,
      mergeControls: (kind, act) => reviewButton(this.choices[kind], kind, act),
    });
    this.beforeReview ??= this.view.state;
    this.view.dispatch({ changes: byCharacter(this.view.state.doc, proposed) });
    this.view.dispatch({ effects: this.reviewing.reconfigure([merging, EditorState.readOnly.of(true)]) });
    const first = getChunks(this.view.state)?.chunks[0];
    if (first)
      this.goTo(this.view.state.doc.lineAt(Math.min(first.fromB, this.view.state.doc.length)).number);
  }

  /** What was taken becomes one edit. */
  endReview(acceptRest: boolean): void {
    if (!this.isReviewing()) return;
    const text = acceptRest ? this.view.state.doc.toString() : this.text();
    this.leaveReview();
    this.replace(text);
    this.options.onReview(0);
  }

  abandonReview(): void {
    if (this.isReviewing()) this.leaveReview();
  }

  selection(): string {
    const { from, to } = this.view.state.selection.main;
    return this.view.state.sliceDoc(from, to);
  }

  cursorLine(): number {
    return this.view.state.doc.lineAt(this.view.state.selection.main.head).number;
  }

  cursorBottom(): number {
    const bottom = this.view.coordsAtPos(this.view.state.selection.main.to)?.bottom ?? 0;
    return bottom - this.options.parent.getBoundingClientRect().top;
  }

  goTo(line: number): void {
    const { from } = this.view.state.doc.line(Math.min(line, this.view.state.doc.lines));
    this.view.dispatch({
      selection: { anchor: from },
      effects: EditorView.scrollIntoView(from, { y: "center" }),
    });
  }

  find(): void {
    openSearchPanel(this.view);
  }

  focus(): void {
    if (!this.view.dom.contains(document.activeElement)) this.view.focus();
  }

  destroy(): void {
    this.flush();
    removeEventListener("pagehide", this.flush);
    this.view.destroy();
  }

  private isReviewing(): boolean {
    return getChunks(this.view.state) !== null;
  }

  private leaveReview(): void {
    const [before, place] = [this.beforeReview, this.cursorLine()];
    this.beforeReview = undefined;
    if (before) this.view.setState(before);
    this.rename(this.options.name);
    this.goTo(place);
    this.focus();
  }

  private replacesEdits(changes: ChangeSet): boolean {
    let found = false;
    changes.iterChangedRanges((from, to) => {
      // At the text's end, a change begins with the break after the line before it.
      const start =
        to === this.view.state.doc.length && this.view.state.doc.lineAt(from).to === from ? from + 1 : from;
      const end = to === this.view.state.doc.length ? to + 1 : to;
      found ||= this.edits.some((edit) =>
        from === to ? edit.from < from && edit.to > to : edit.to >= start && edit.from < end,
      );
    });
    return found;
  }

  private updated({ changes, docChanged, transactions, state }: ViewUpdate): void {
    const parts = getChunks(state)?.chunks.length;
    if (!this.beforeReview && docChanged) {
      const isOwn = !transactions.every((one) => one.annotation(Transaction.remote));
      this.follow(changes, isOwn);
      if (isOwn) this.edited();
    }
    if (parts === undefined) return;
    if (transactions.some((one) => one.isUserEvent("accept"))) this.edited();
    if (parts === 0) queueMicrotask(() => this.endReview(false));
    else if (transactions.length > 0) this.options.onReview(parts);
  }

  private follow(changes: ChangeSet, isOwn: boolean): void {
    const all = this.edits.map(({ from, to }) => {
      const start = changes.mapPos(from, 1);
      return { from: start, to: Math.max(start, changes.mapPos(to, -1)) };
    });
    if (isOwn) changes.iterChangedRanges((_from, _to, from, to) => all.push({ from, to }));
    this.edits = [];
    for (const edit of all.toSorted((one, other) => one.from - other.from)) {
      const last = this.edits.at(-1);
      if (last && edit.from <= last.to) last.to = Math.max(last.to, edit.to);
      else this.edits.push(edit);
    }
  }

  private edited(): void {
    this.options.onEdit();
    if (this.pause === undefined) this.pausedAt = Date.now();
    else if (Date.now() - this.pausedAt > LONGEST_WITHOUT_PAUSE_MS) return;
    clearTimeout(this.pause);
    this.pause = setTimeout(this.flush, PAUSE_MS);
  }

  private readonly flush = (): void => {
    if (this.pause === undefined) return;
    clearTimeout(this.pause);
    this.pause = undefined;
    this.options.onPause();
  };

  private async highlight(): Promise<void> {
    // Plain text is good enough if the language cannot be fetched.
    const found = LanguageDescription.matchFilename(languages, this.options.name);
    const support = await found?.load().catch(() => undefined);
    this.view.dispatch({ effects: this.language.reconfigure(support ?? []) });
  }
}
