// Real media files, made on the spot.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

export function ffmpeg(server, name, source, ...options) {
  const file = join(server.folder, name);
  execFileSync("ffmpeg", ["-v", "error", "-y", "-f", "lavfi", "-i", source, ...options, file]);
  return readFileSync(file);
}

export function picture(server, name, source = "mandelbrot=s=960x640") {
  return ffmpeg(server, name, source, "-frames:v", "1");
}

/** With an EXIF note that the camera was held upright. */
export function turned(jpeg) {
  const exif = Buffer.from(
    "ffe10022457869660000" + "4d4d002a00000008" + "0001011200030000000100060000" + "00000000",
    "hex",
  );
  return Buffer.concat([jpeg.subarray(0, 2), exif, jpeg.subarray(2)]);
}

export const mediaState = (element, name) => element.evaluate((media, key) => media[key], name);
