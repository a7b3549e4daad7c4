// Shows typing before the shell has echoed it. The guesses lie over the screen and never enter it,
// so a wrong one only has to go. Nothing shows until the line is known to echo, which a password never does.
import type { Terminal } from "@xterm/xterm";

const GIVE_UP_AFTER_MS = 2500;
const BRACKETED_PASTE = 2004;
const BACKSPACE = "\x7f";
/** Those that are surely one cell wide. */
const NARROW = /^[ -~\u00a1-\u00ac\u00ae-\u02af\u0370-\u0481]$/;
/** A prompt for a password may answer with these. */
const MASKS = " *";
/** The terminal's own answers to a program's queries. */
// oxlint-disable-next-line no-control-regex -- They are escape sequences.
const REPORT = /^\x1b(\[[0-?]*\$?[RncytIO]$|[\]P])/;

interface Guess {
  column: number;
  text: string;
  /** Where the cursor then is. */
  cursor: number;
  /** Whether its arrival would show that the line echoes. */
  proves: boolean;
}

export class LocalEcho {
  private guesses: Guess[] = [];
  /** Where the cursor was before the first guess. The row counts from the top of the scrollback. */
  private start = { column: 0, row: 0 };
  private trust: "prompt" | "echo" | undefined;
  /** Lines that were sent since one was last known to echo. */
  private sentLines = 0;
  private hasTypedAhead = false;
  /** What lies left of this column may be the prompt. */
  private firstTyped = Infinity;
  private timer: number | undefined;
  private readonly layer = Object.assign(document.createElement("div"), { className: "local-echo" });

  constructor(private readonly terminal: Terminal) {
    terminal.element?.querySelector(".xterm-screen")?.append(this.layer);
    terminal.onData((keys) => REPORT.test(keys) || this.hear(keys));
    terminal.onWriteParsed(() => this.compare());
    // The line may have been sent from another tab.
    terminal.parser.registerCsiHandler({ prefix: "?", final: "l" }, (modes) => {
      if (modes.includes(BRACKETED_PASTE) && this.trust === "prompt") this.forget();
      return false;
    });
    terminal.onResize(() => this.forget());
    terminal.onScroll(() => this.draw());
  }

  notePrompt(): void {
    // Otherwise the keys in hand may be for a later prompt than this.
    if (this.sentLines <= 1 && !this.hasTypedAhead) this.trust = "prompt";
  }

  private get cursor(): { column: number; row: number } {
    const { cursorX, cursorY, baseY } = this.terminal.buffer.active;
    return { column: cursorX, row: baseY + cursorY };
  }

  private textAt(column: number): string {
    return this.terminal.buffer.active.getLine(this.start.row)?.getCell(column)?.getChars() || " ";
  }

  private hear(key: string): void {
    if (this.trust === "prompt" && !this.terminal.modes.bracketedPasteMode) this.trust = undefined;
    if (this.trust) this.sentLines = 0;
    // Enter, Ctrl+C and Ctrl+D, also in a paste.
    const ended = [...key].filter((character) => "\r\n\x03\x04".includes(character)).length;
    this.sentLines += ended;
    this.hasTypedAhead = ended === 0 && this.sentLines > 0;
    if (this.guesses.length === 0) this.start = this.cursor;
    const column = this.guesses.at(-1)?.cursor ?? this.start.column;
    if (NARROW.test(key) && column + 1 < this.terminal.cols) {
      const proves = !MASKS.includes(key) && this.textAt(column) !== key;
      this.guesses.push({ column, text: key, cursor: column + 1, proves });
    } else if (key === BACKSPACE && column > this.firstTyped) {
      this.guesses.push({ column: column - 1, text: " ", cursor: column - 1, proves: false });
    } else {
      return this.forget();
    }
    this.firstTyped = Math.min(this.firstTyped, column);
    this.timer ??= window.setTimeout(() => this.forget(), GIVE_UP_AFTER_MS);
    this.draw();
  }

  private compare(): void {
    const { column, row } = this.cursor;
    const isInRow = row === this.start.row;
    const hasArrived = (guess: Guess): boolean =>
      guess.cursor === column && this.textAt(guess.column) === guess.text;
    const arrived = this.guesses.splice(0, isInRow ? this.guesses.findIndex(hasArrived) + 1 : 0);
    if (arrived.length > 0) {
      if (arrived.at(-1)?.proves) this.trust ??= "echo";
      this.start.column = column;
      clearTimeout(this.timer);
      this.timer =
        this.guesses.length > 0 ? window.setTimeout(() => this.forget(), GIVE_UP_AFTER_MS) : undefined;
      this.draw();
    } else if (
      (!isInRow || column !== this.start.column) &&
      (this.guesses.length > 0 || this.trust === "echo")
    ) {
      this.forget();
    }
  }

  private forget(): void {
    clearTimeout(this.timer);
    [this.guesses, this.trust, this.timer, this.firstTyped] = [[], undefined, undefined, Infinity];
    this.draw();
  }

  private draw(): void {
    const { cols, rows, buffer, options } = this.terminal;
    const [last, row] = [this.guesses.at(-1), this.start.row - buffer.active.viewportY];
    if (!last || !this.trust || row >= rows) return this.layer.replaceChildren();
    const cell = (column: number, text: string): HTMLElement => {
      const span = document.createElement("span");
      span.dataset.text = text;
      span.style.cssText = `left:${(100 * column) / cols}%;top:${(100 * row) / rows}%;width:${100 / cols}%;height:${100 / rows}%`;
      return span;
    };
    this.layer.style.font = `${options.fontSize}px ${options.fontFamily}`;
    const cursor = Object.assign(cell(last.cursor, ""), { className: "cursor" });
    this.layer.replaceChildren(...this.guesses.map(({ column, text }) => cell(column, text)), cursor);
  }
}
