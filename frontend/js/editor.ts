// CodeMirror. Only a line feed ends a line here, so any carriage return stays as it was.
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { LanguageDescription, bracketMatching, syntaxHighlighting } from "@codemirror/language";
import { languages } from "@codemirror/language-data";
import { diff, getChunks, getOriginalDoc, unifiedMergeView } from "@codemirror/merge";
import { highlightSelectionMatches, openSearchPanel, search, searchKeymap } from "@codemirror/search";
import { type ChangeSpec, Compartment, EditorState, Transaction } from "@codemirror/state";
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

const PAUSE_MS = 150;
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
  private choices = { accept: "Accept", reject: "Reject" };
  private pause: ReturnType<typeof setTimeout> | undefined;

  constructor(private readonly options: EditorOptions) {
    const extensions = [
      EditorState.lineSeparator.of("\n"),
      EditorView.clipboardInputFilter.of((pasted) => pasted.replaceAll("\r\n", "\n")),
      EditorView.contentAttributes.of({ "aria-label": options.name, tabindex: "0" }),
      EditorView.updateListener.of((update) => this.updated(update)),
      PROSE.test(options.name) ? EditorView.lineWrapping : [],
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
      history(),
      lineNumbers(),
      search({ top: true }),
    ];
    this.view = new EditorView({ parent: options.parent, extensions });
    addEventListener("pagehide", this.flush);
    void this.highlight();
  }

  show(text: string): void {
    const selection = this.view.state.doc.length === 0 ? { anchor: 0 } : undefined;
    this.view.dispatch({
      changes: this.changesTo(text),
      selection,
      annotations: [Transaction.remote.of(true), Transaction.addToHistory.of(false)],
    });
  }

  text(): string {
    return (this.isReviewing() ? getOriginalDoc(this.view.state) : this.view.state.doc).toString();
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
    this.view.dispatch({ changes: this.changesTo(proposed), annotations: Transaction.remote.of(true) });
    this.view.dispatch({ effects: this.reviewing.reconfigure([merging, EditorState.readOnly.of(true)]) });
    const first = getChunks(this.view.state)?.chunks[0];
    if (first)
      this.goTo(this.view.state.doc.lineAt(Math.min(first.fromB, this.view.state.doc.length)).number);
  }

  endReview(acceptRest: boolean): void {
    if (!this.isReviewing()) return;
    const changes = acceptRest ? [] : this.changesTo(this.text());
    this.view.dispatch({ effects: this.reviewing.reconfigure([]) });
    this.view.dispatch({ changes, annotations: Transaction.remote.of(true) });
    if (acceptRest) this.edited();
    this.options.onReview(0);
    this.focus();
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

  private changesTo(text: string): ChangeSpec {
    const changes = diff(this.view.state.doc.toString(), text, { timeout: 200 });
    return changes.map(({ fromA, toA, fromB, toB }) => ({
      from: fromA,
      to: toA,
      insert: text.slice(fromB, toB),
    }));
  }

  private updated({ docChanged, transactions, state }: ViewUpdate): void {
    const parts = getChunks(state)?.chunks.length;
    if (parts === undefined) {
      if (docChanged && !transactions.every((one) => one.annotation(Transaction.remote))) this.edited();
      return;
    }
    if (transactions.some((one) => one.isUserEvent("accept"))) this.edited();
    if (parts === 0) queueMicrotask(() => this.endReview(false));
    else if (transactions.length > 0) this.options.onReview(parts);
  }

  private edited(): void {
    this.options.onEdit();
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
