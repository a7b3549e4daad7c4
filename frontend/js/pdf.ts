// A PDF in pdf.js's own viewer, which draws the pages that are near, and finds text.
import * as pdfjs from "pdfjs-dist/legacy/build/pdf.mjs";
import { EventBus, PDFFindController, PDFLinkService, PDFViewer } from "pdfjs-dist/legacy/web/pdf_viewer.mjs";

/** The character maps, fonts and decoders of scans lie beside this script. */
const BESIDE = new URL(".", import.meta.url).href;
const PAGE_MARGINS = 32;

/** app/apps/src/pdf reads this. */
interface Standing {
  page: number;
  pages: number;
  match: number;
  /** Not known until this version has been searched. */
  matches?: number;
}

export class Pdf {
  private readonly events = new EventBus();
  private readonly links = new PDFLinkService({ eventBus: this.events });
  private readonly viewer: PDFViewer;
  private readonly ended = new AbortController();
  private readonly resizing = new ResizeObserver(() => this.fit());
  private task: pdfjs.PDFDocumentLoadingTask | undefined;
  private standing: Standing = { page: 1, pages: 0, match: 0 };
  private zoomed = 1;
  private loads = 0;

  constructor(
    private readonly container: HTMLDivElement,
    onChange: (json: string) => void,
  ) {
    pdfjs.GlobalWorkerOptions.workerSrc = `${BESIDE}pdf-worker.js`;
    const [eventBus, linkService] = [this.events, this.links];
    const findController = new PDFFindController({ eventBus, linkService });
    const options = { container, eventBus, linkService, findController, abortSignal: this.ended.signal };
    this.viewer = new PDFViewer({
      ...options,
      annotationMode: pdfjs.AnnotationMode.ENABLE,
      removePageBorders: true,
    });
    linkService.setViewer(this.viewer);
    const tell = (news: Partial<Standing>): void =>
      onChange(JSON.stringify(Object.assign(this.standing, news)));
    const count = ({ matchesCount }: { matchesCount: { current: number; total: number } }): void =>
      tell({ match: matchesCount.current, matches: matchesCount.total });
    eventBus.on("pagesinit", () => tell({ pages: this.viewer.pagesCount, matches: undefined }));
    eventBus.on("pagechanging", ({ pageNumber }: { pageNumber: number }) => tell({ page: pageNumber }));
    eventBus.on("updatefindmatchescount", count);
    eventBus.on("updatefindcontrolstate", count);
    this.resizing.observe(container);
  }

  /** What was on show stays until this one has opened, and its place is kept. */
  async load(url: string, password: string | undefined): Promise<"shown" | "locked" | "broken"> {
    const folders = { cMapUrl: BESIDE, standardFontDataUrl: BESIDE, wasmUrl: BESIDE };
    const task = pdfjs.getDocument({ url, password, ...folders, useWasm: false, useWorkerFetch: false });
    const number = ++this.loads;
    const pdf = await task.promise.catch((error: Error) => error);
    if (!("numPages" in pdf) || number !== this.loads) {
      void task.destroy();
      return "name" in pdf && pdf.name === "PasswordException" ? "locked" : "broken";
    }
    const [old, { scrollTop }] = [this.task, this.container];
    const restore = (): void => {
      this.fit();
      this.container.scrollTop = scrollTop;
    };
    this.task = task;
    this.events.on("pagesinit", restore, { once: true });
    this.viewer.setDocument(pdf);
    this.links.setDocument(pdf);
    void old?.destroy();
    return "shown";
  }

  /** 1 is the window's width. */
  zoom(factor: number): void {
    this.zoomed = factor;
    this.fit();
  }

  goTo(page: number): void {
    this.viewer.currentPageNumber = Math.max(1, Math.min(page, this.viewer.pagesCount));
  }

  /** -1 looks back, 1 looks on, and 0 starts anew. */
  find(query: string, direction: number): void {
    const type = direction === 0 ? "" : "again";
    this.events.dispatch("find", { type, query, highlightAll: true, findPrevious: direction < 0 });
  }

  destroy(): void {
    this.loads++;
    this.resizing.disconnect();
    this.ended.abort();
    this.viewer.setDocument(null);
    void this.task?.destroy();
  }

  private fit(): void {
    const [first, room] = [this.viewer.getPageView(0), this.container.clientWidth - PAGE_MARGINS];
    if (first && room > 0) this.viewer.currentScale = (this.zoomed * room * first.scale) / first.width;
  }
}
