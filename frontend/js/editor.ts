// CodeMirror, set up so that text which was not edited comes back byte for byte.
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { LanguageDescription, bracketMatching, syntaxHighlighting } from "@codemirror/language";
import { languages } from "@codemirror/language-data";
import { Compartment, EditorState, type Extension } from "@codemirror/state";
import {
  EditorView,
  drawSelection,
  highlightActiveLine,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";

const PAUSE_MS = 300;

export interface EditorOptions {
  parent: HTMLElement;
  name: string;
  onEdit: () => void;
  /** Typing has stopped for a moment, or the editor is going away. */
  onPause: () => void;
}

export class Editor {
  private readonly view: EditorView;
  private readonly language = new Compartment();
  private support: Extension = [];
  private pause: ReturnType<typeof setTimeout> | undefined;

  constructor(private readonly options: EditorOptions) {
    this.view = new EditorView({ parent: options.parent });
    addEventListener("pagehide", this.flush);
    void this.highlight();
  }

  show(text: string): void {
    // Any other ending stays in the text as a character, rather than being made uniform.
    const ending = text.includes("\r\n") && !/(^|[^\r])\n/.test(text) ? "\r\n" : "\n";
    const extensions = [
      EditorState.lineSeparator.of(ending),
      EditorView.clipboardInputFilter.of((pasted) => pasted.replace(/\r?\n/g, ending)),
      EditorView.contentAttributes.of({ "aria-label": this.options.name }),
      EditorView.updateListener.of((update) => update.docChanged && this.edited()),
      this.language.of(this.support),
      keymap.of([...defaultKeymap, ...historyKeymap, indentWithTab]),
      syntaxHighlighting(classHighlighter),
      bracketMatching(),
      drawSelection(),
      highlightActiveLine(),
      highlightActiveLineGutter(),
      highlightSpecialChars(),
      history(),
      lineNumbers(),
    ];
    const state = EditorState.create({ doc: text, extensions });
    const anchor = Math.min(this.view.state.selection.main.head, state.doc.length);
    this.view.setState(state.update({ selection: { anchor } }).state);
  }

  text(): string {
    return this.view.state.sliceDoc();
  }

  focus(): void {
    this.view.focus();
  }

  destroy(): void {
    this.flush();
    removeEventListener("pagehide", this.flush);
    this.view.destroy();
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
    this.support = (await found?.load().catch(() => undefined)) ?? [];
    this.view.dispatch({ effects: this.language.reconfigure(this.support) });
  }
}
