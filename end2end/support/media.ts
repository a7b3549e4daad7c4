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

/** A PDF of one page. Its content can draw `/Scan`, an image with these entries, and write Japanese in `/Font`. */
export function onePage(content, entries = "", image = Buffer.alloc(0)) {
  const stream = (more, bytes) =>
    `<<${more}/Length ${bytes.length}>>\nstream\n${bytes.toString("latin1")}\nendstream`;
  const font = `/Type/Font/BaseFont/HeiseiMin-W3`;
  const objects = [
    "<</Type/Catalog/Pages 2 0 R>>",
    "<</Type/Pages/Kids[3 0 R]/Count 1>>",
    "<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 100]/Contents 4 0 R/Resources<</XObject<</Scan 5 0 R>>/Font<</Font 6 0 R>>>>>>",
    stream("", content),
    stream(`/Subtype/Image/Width 64/Height 64${entries}`, image),
    `<<${font}/Subtype/Type0/Encoding/90ms-RKSJ-H/DescendantFonts[7 0 R]>>`,
    `<<${font}/Subtype/CIDFontType0/CIDSystemInfo<</Registry(Adobe)/Ordering(Japan1)/Supplement 2>>/FontDescriptor<</FontName/HeiseiMin-W3/Flags 6>>>>`,
  ];
  let [file, table] = ["%PDF-1.7\n", "xref\n0 8\n0000000000 65535 f \n"];
  for (const [at, object] of objects.entries()) {
    table += `${String(file.length).padStart(10, "0")} 00000 n \n`;
    file += `${at + 1} 0 obj\n${object}\nendobj\n`;
  }
  return Buffer.from(
    `${file}${table}trailer<</Size 8/Root 1 0 R>>\nstartxref\n${file.length}\n%%EOF`,
    "latin1",
  );
}

/** A black page as a fax has it, and a red one in JPEG 2000. */
export function scans(server) {
  const draw = "200 0 0 100 0 0 cm /Scan Do";
  const fax =
    "/ColorSpace/DeviceGray/BitsPerComponent 1/Decode[1 0]/Filter/CCITTFaxDecode/DecodeParms<</K -1/Columns 64/Rows 64>>";
  const red = ffmpeg(
    server,
    "red.jp2",
    "color=red:s=64x64,format=rgb24",
    "-frames:v",
    "1",
    "-c:v",
    "jpeg2000",
  );
  return {
    fax: onePage(draw, fax, Buffer.from("ff".repeat(8) + "001001", "hex")),
    photo: onePage(draw, "/ColorSpace/DeviceRGB/BitsPerComponent 8/Filter/JPXDecode", red),
  };
}

/** Runs in the page. Each of red, green and blue is 0 or 1. */
export function colourAtMiddle(canvas) {
  const pixel = canvas.getContext("2d").getImageData(canvas.width / 2, canvas.height / 2, 1, 1).data;
  return Array.from(pixel.slice(0, 3), (part) => Math.round(part / 255)).join("");
}
