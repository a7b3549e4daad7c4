// Media keys, subtitles and picture in picture.

/** The keyboard's and the system's media controls act on what played last. */
export function claimMediaKeys(
  media: HTMLMediaElement,
  title: string,
  artist: string,
  step: (by: number) => void,
): void {
  if (!("mediaSession" in navigator)) return;
  const session = navigator.mediaSession;
  session.metadata = new MediaMetadata({ title, artist });
  session.setActionHandler("previoustrack", () => step(-1));
  session.setActionHandler("nexttrack", () => step(1));
  session.setActionHandler("seekto", ({ seekTime }) => (media.currentTime = seekTime ?? 0));
}

export function showSubtitles(video: HTMLVideoElement, vtt: string | undefined): void {
  for (const old of video.querySelectorAll("track")) {
    old.track.mode = "disabled";
    URL.revokeObjectURL(old.src);
    old.remove();
  }
  if (vtt === undefined) return;
  const src = URL.createObjectURL(new Blob([vtt], { type: "text/vtt" }));
  video.appendChild(
    Object.assign(document.createElement("track"), { src, kind: "subtitles", label: "Subtitles" }),
  ).track.mode = "showing";
}

export async function togglePictureInPicture(video: HTMLVideoElement): Promise<void> {
  await (document.pictureInPictureElement === video
    ? document.exitPictureInPicture()
    : video.requestPictureInPicture());
}
