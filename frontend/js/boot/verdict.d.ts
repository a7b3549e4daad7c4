/** How a page's boot stands. Its watcher tells its frame, and the browser verifier reads it. */
interface BootVerdict {
  state: "starting" | "ready" | "failed";
  reason?: string;
  /** Whether a fault in the network could explain it. */
  mayPass?: boolean;
}

declare var choirBoot: BootVerdict | undefined;
declare var choirFind: (kind: string, name: string) => { x: number; y: number } | null;
