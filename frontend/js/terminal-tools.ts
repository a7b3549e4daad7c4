// xterm with its addons, and the keys that it leaves to us.
import { FitAddon } from "@xterm/addon-fit";
import { SearchAddon } from "@xterm/addon-search";
import { Unicode11Addon } from "@xterm/addon-unicode11";
import { WebLinksAddon } from "@xterm/addon-web-links";
import { Terminal } from "@xterm/xterm";

import { LocalEcho } from "./local-echo";
import { scrollByTouch } from "./touch-scroll";

export { Terminal };

const MATCH_COLOURS = {
  matchBackground: "#4a4320",
  activeMatchBackground: "#7a5c00",
  matchOverviewRuler: "#f2cb76",
  activeMatchColorOverviewRuler: "#f2cb76",
};

function openLink(_: MouseEvent, link: string): void {
  // The sandbox's localhost is not the browser's.
  const local = /^http:\/\/(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):(\d+(?:\/.*)?)$/i.exec(link);
  if (local) window.dispatchEvent(new MessageEvent("choir:preview", { data: local[1] }));
  else if (/^https?:\/\//i.test(link)) window.open(link, "_blank", "noreferrer");
}

export class TerminalTools {
  private readonly search = new SearchAddon();
  private readonly echo: LocalEcho;

  constructor(
    private readonly terminal: Terminal,
    element: HTMLElement,
    private readonly onFind: (unused: number) => void,
    onTitle: (title: string) => void,
  ) {
    const fitting = new FitAddon();
    // A hidden tab or a minimised window has no size, and the shell must not be told that.
    const fit = (): void => (element.clientWidth > 0 ? fitting.fit() : undefined);
    const observer = new ResizeObserver(fit);
    const following = { activate: () => observer.observe(element), dispose: () => observer.disconnect() };
    for (const addon of [fitting, following, this.search, new Unicode11Addon(), new WebLinksAddon(openLink)])
      terminal.loadAddon(addon);
    terminal.unicode.activeVersion = "11";
    terminal.options.linkHandler = { activate: openLink };
    terminal.onTitleChange(onTitle);
    terminal.attachCustomKeyEventHandler((event) => event.type !== "keydown" || !this.takes(event));
    fit();
    this.echo = new LocalEcho(terminal);
    scrollByTouch(terminal, element);
  }

  notePrompt(): void {
    // After the output that came before it.
    this.terminal.write("", () => this.echo.notePrompt());
  }

  find(text: string, direction: number): boolean {
    const options = { decorations: MATCH_COLOURS, incremental: direction === 0 };
    if (text === "") this.search.clearDecorations();
    return direction === 1 ? this.search.findNext(text, options) : this.search.findPrevious(text, options);
  }

  copy(): void {
    navigator.clipboard.writeText(this.terminal.getSelection()).catch(() => {});
    this.terminal.clearSelection();
  }

  async paste(text: string | undefined): Promise<void> {
    this.terminal.paste(text ?? (await navigator.clipboard.readText()));
    this.terminal.focus();
  }

  press(keys: string): void {
    // Full-screen programs ask for the arrows in another form.
    this.terminal.input(
      this.terminal.modes.applicationCursorKeysMode ? keys.replace("\x1b[", "\x1bO") : keys,
    );
  }

  private takes(event: KeyboardEvent): boolean {
    const { ctrlKey, shiftKey, altKey, metaKey } = event;
    const key = event.key.toLowerCase();
    // Left alone, this has the browser paste.
    if (ctrlKey && shiftKey && key === "v") return true;
    if (ctrlKey && altKey && /^[wtn]$/.test(key)) this.press(String.fromCharCode(key.charCodeAt(0) & 0x1f));
    else if (ctrlKey && key === "c" && this.terminal.hasSelection()) this.copy();
    else if (((ctrlKey && shiftKey) || metaKey) && key === "f") this.onFind(0);
    else return false;
    event.preventDefault();
    return true;
  }
}
