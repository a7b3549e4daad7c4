// Stands in for the `xterm` module, so that xterm is fetched only when a terminal opens.

import type { ITerminalOptions, ITheme, Terminal as Xterm } from "@xterm/xterm";

import type { TerminalTools } from "./terminal-tools";

const FONT_SIZE = 13;
const COLOURS = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];

export let Terminal: typeof Xterm;
let Tools: typeof TerminalTools;

function token(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

export async function loadTerminal(): Promise<void> {
  // xterm measures its cells once, so the font must be there first.
  const font = document.fonts.load(`${FONT_SIZE}px ${token("font-mono")}`).catch(() => []);
  [{ Terminal, TerminalTools: Tools }] = await Promise.all([import("./terminal-tools"), font]);
}

export function terminalOptions(): ITerminalOptions {
  const palette = COLOURS.flatMap((colour) => [
    [colour, token(`ansi-${colour}`)],
    [`bright${colour.charAt(0).toUpperCase()}${colour.slice(1)}`, token(`ansi-bright-${colour}`)],
  ]);
  const theme: ITheme = {
    ...Object.fromEntries(palette),
    background: token("console"),
    foreground: token("console-text"),
    cursor: token("console-text"),
    selectionBackground: token("console-selection"),
  };
  return {
    allowProposedApi: true,
    fontFamily: token("font-mono"),
    fontSize: FONT_SIZE,
    lineHeight: 1.15,
    scrollback: 5000,
    theme,
  };
}

export interface TerminalFeed {
  write(bytes: Uint8Array, whenDrawn?: () => void): void;
}

/** One connection's output. Decoded here, because xterm would hide bytes that are not UTF-8. */
export function feedTerminal(terminal: Xterm): TerminalFeed {
  const decoder = new TextDecoder();
  return { write: (bytes, whenDrawn) => terminal.write(decoder.decode(bytes, { stream: true }), whenDrawn) };
}

export function equipTerminal(...parts: ConstructorParameters<typeof TerminalTools>): TerminalTools {
  return new Tools(...parts);
}
