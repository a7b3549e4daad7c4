// A PDF's pages, each drawn while it is near the screen, with its text selectable.
import {
  GlobalWorkerOptions,
  type PDFDocumentProxy,
  TextLayer,
  getDocument,
} from "pdfjs-dist/legacy/build/pdf.mjs";

const LARGEST_CANVAS_SIDE = 4096;

export interface Pdf {
  pages: number;
  destroy(): void;
}

async function draw(pdf: PDFDocumentProxy, sheet: HTMLElement): Promise<void> {
  const width = sheet.clientWidth;
  if (sheet.dataset.drawn === String(width)) return;
  sheet.dataset.drawn = String(width);
  const page = await pdf.getPage(Number(sheet.dataset.page));
  const natural = page.getViewport({ scale: 1 });
  const scale = width / natural.width;
  const sharp = page.getViewport({
    scale: Math.min(scale * devicePixelRatio, LARGEST_CANVAS_SIDE / Math.max(natural.width, natural.height)),
  });
  const canvas = Object.assign(document.createElement("canvas"), {
    width: sharp.width,
    height: sharp.height,
  });
  const text = Object.assign(document.createElement("div"), { className: "textLayer" });
  await page.render({ canvas, viewport: sharp }).promise;
  await new TextLayer({
    textContentSource: page.streamTextContent(),
    container: text,
    viewport: page.getViewport({ scale }),
  }).render();
  if (sheet.dataset.drawn !== String(width)) return;
  sheet.style.aspectRatio = `${natural.width} / ${natural.height}`;
  sheet.style.setProperty("--total-scale-factor", String(scale));
  sheet.replaceChildren(canvas, text);
}

export async function open(parent: HTMLElement, url: string): Promise<Pdf> {
  GlobalWorkerOptions.workerSrc = new URL("pdf-worker.js", import.meta.url).href;
  const task = getDocument({ url, useWasm: false });
  const pdf = await task.promise;
  const first = (await pdf.getPage(1)).getViewport({ scale: 1 });
  // A page that fails stays blank, and the rest can still be read.
  const redraw = new ResizeObserver((entries) =>
    entries.forEach(({ target }) => draw(pdf, target as HTMLElement).catch(() => {})),
  );
  const near = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) {
        if (isIntersecting) {
          redraw.observe(target);
        } else {
          redraw.unobserve(target);
          target.replaceChildren();
          target.removeAttribute("data-drawn");
        }
      }
    },
    { root: parent, rootMargin: "100%" },
  );
  for (let number = 1; number <= pdf.numPages; number++) {
    const sheet = parent.appendChild(document.createElement("div"));
    sheet.dataset.page = String(number);
    sheet.style.aspectRatio = `${first.width} / ${first.height}`;
    near.observe(sheet);
  }
  return {
    pages: pdf.numPages,
    destroy: () => void (near.disconnect(), redraw.disconnect(), task.destroy()),
  };
}
