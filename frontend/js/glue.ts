// What Rust calls. app/browser/src/glue.rs declares the same functions.
import type { Editor, EditorOptions } from "./editor";
import type { Pdf } from "./pdf";
import type { Picked } from "./picking";

export { holdDraft, orphanedDrafts } from "./drafts";
export { followEvents } from "./event-stream";
export { hearBootFailure, hearCookieless, hostDesktop, sendLink } from "./frame";
export { tellFrameBusy } from "./framed";
export { forgetWorkspace, keep, recall } from "./storage";
export { notify, subscribeToPush } from "./installed";
export { claimMediaKeys, showSubtitles, togglePictureInPicture } from "./media";
export { checkFrames, previewsNeedTab, reserveTab, tabsNeedClick } from "./new-tab";
export {
  copyText,
  download,
  focusIfIdle,
  focusWithin,
  formatDay,
  formatTime,
  isTouchScreen,
  onResize,
  pointOut,
  reveal,
  screenSize,
  scrollToTop,
  showMenu,
  stepThroughLines,
  watchNearness,
} from "./page";
export { createPasskey, usePasskey } from "./passkeys";
export { pickChosen, pickDropped } from "./picking";
export { equipTerminal, feedTerminal, loadTerminal, terminalOptions } from "./terminal";

export async function openEditor(
  parent: HTMLElement,
  name: string,
  onEdit: EditorOptions["onEdit"],
  onPause: EditorOptions["onPause"],
  onReview: EditorOptions["onReview"],
): Promise<Editor> {
  const { Editor } = await import("./editor");
  return new Editor({ parent, name, onEdit, onPause, onReview });
}

export async function colourLines(name: string, hunks: string): Promise<string> {
  return JSON.stringify(await (await import("./colouring")).colour(name, JSON.parse(hunks)));
}

export async function openPdf(container: HTMLDivElement, onChange: (json: string) => void): Promise<Pdf> {
  return new (await import("./pdf")).Pdf(container, onChange);
}

export async function sendFile(
  picked: Picked,
  endpoint: string,
  destination: string,
  onProgress: (bytes: number) => boolean,
): Promise<string> {
  return (await import("./uploading")).send(picked, endpoint, destination, onProgress);
}
