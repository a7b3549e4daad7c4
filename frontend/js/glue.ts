// What Rust calls. app/src/browser/glue.rs declares the same functions.
import type { Editor, EditorOptions } from "./editor";

export { createPasskey, usePasskey } from "./passkeys";
export { feedTerminal, fitTerminal, loadTerminal, terminalOptions } from "./terminal";

export async function openEditor(
  parent: HTMLElement,
  name: string,
  onEdit: EditorOptions["onEdit"],
  onPause: EditorOptions["onPause"],
): Promise<Editor> {
  const { Editor } = await import("./editor");
  return new Editor({ parent, name, onEdit, onPause });
}

/** The time for today, and the date as well for any other day. */
export function formatTime(milliseconds: number): string {
  const when = new Date(milliseconds);
  const now = new Date();
  if (when.toDateString() === now.toDateString()) {
    return when.toLocaleTimeString([], { timeStyle: "short" });
  }
  return when.getFullYear() === now.getFullYear()
    ? when.toLocaleString([], { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" })
    : when.toLocaleDateString([], { dateStyle: "medium" });
}
