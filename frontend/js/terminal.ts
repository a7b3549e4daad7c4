// Stands in for the `xterm` module, so that xterm is fetched only when a terminal opens.
import type { FitAddon } from "@xterm/addon-fit";
import type { ITerminalOptions, ITheme, Terminal as Xterm } from "@xterm/xterm";

const FONT_SIZE = 13;
const COLOURS = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];

export let Terminal: typeof Xterm;
let Fit: typeof FitAddon;

function token(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

export async function loadTerminal(): Promise<void> {
  // xterm measures its cells once, so the font must be there first.
  const font = document.fonts.load(`${FONT_SIZE}px ${token("font-mono")}`).catch(() => []);
  const [xterm, fit] = await Promise.all([import("@xterm/xterm"), import("@xterm/addon-fit"), font]);
  Terminal = xterm.Terminal;
  Fit = fit.FitAddon;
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
  return { fontFamily: token("font-mono"), fontSize: FONT_SIZE, lineHeight: 1.15, scrollback: 5000, theme };
}

export interface TerminalFeed {
  write(bytes: Uint8Array, whenDrawn?: () => void): void;
}

/** One connection's output. Decoded here, because xterm would hide bytes that are not UTF-8. */
export function feedTerminal(terminal: Xterm): TerminalFeed {
  const decoder = new TextDecoder();
  return { write: (bytes, whenDrawn) => terminal.write(decoder.decode(bytes, { stream: true }), whenDrawn) };
}

/** Keeps the grid the size of its element until the terminal is disposed. */
export function fitTerminal(terminal: Xterm, element: HTMLElement): void {
  const addon = new Fit();
  // A minimised window has no size, and the shell must not be told that.
  const fit = (): void => (element.clientWidth > 0 ? addon.fit() : undefined);
  const observer = new ResizeObserver(fit);
  terminal.loadAddon(addon);
  terminal.loadAddon({ activate: () => observer.observe(element), dispose: () => observer.disconnect() });
  fit();
}
