// One event stream for all of a browser's tabs, since plain HTTP allows them six connections in all.
// The tab that holds the lock reads it, and passes on what it hears.

const ASK_EVERY_MS = 2000;
/** A leader that has not answered so many questions is asleep. */
const PATIENCE = 2;
/** Longer than two heartbeats. A connection that died silently shows no other sign. */
const DEAD_AFTER_MS = 40_000;

/** `after` is the leader's cursor before this news, so that a tab can tell what it has missed. */
type News =
  | { kind: "event"; after: number; cursor: number; data: string }
  | { kind: "files"; workspace: string }
  | { kind: "here"; after: number }
  | { kind: "anyone" | "lost" };

class SharedStream {
  private readonly channel: BroadcastChannel;
  private readonly ended = new AbortController();
  private source: EventSource | undefined;
  private stepDown = (): void => {};
  private unanswered = 0;
  private backlog = Promise.resolve();

  constructor(
    private readonly name: string,
    private readonly url: string,
    private cursor: number,
    private readonly onEvent: (data: string) => void,
    private readonly onFiles: (workspace: string) => void,
  ) {
    this.channel = new BroadcastChannel(name);
  }

  follow(): Promise<number> {
    const { signal } = this.ended;
    this.channel.addEventListener("message", ({ data }) => this.hear(data), { signal });
    const asking = setInterval(() => this.ask(), ASK_EVERY_MS);
    document.addEventListener("visibilitychange", () => this.ask(), { signal });
    // So that the lock passes on, and the page can be put to sleep.
    document.addEventListener("freeze", () => this.ended.abort(), { signal });
    addEventListener("pagehide", () => this.ended.abort(), { signal });
    void this.contend({ signal });
    this.tell({ kind: "anyone" });
    return new Promise((done) =>
      signal.addEventListener("abort", () => {
        clearInterval(asking);
        this.stepDown();
        this.channel.close();
        done(this.cursor);
      }),
    );
  }

  private tell(news: News): void {
    // oxlint-disable-next-line require-post-message-target-origin -- A channel has none.
    if (!this.ended.signal.aborted) this.channel.postMessage(news);
  }

  private async contend(options: LockOptions): Promise<void> {
    try {
      await navigator.locks.request(this.name, options, () => this.lead());
    } catch (error) {
      this.stepDown();
      if (this.ended.signal.aborted) return;
      // Another tab took the lock, or else this page may have none, and reads for itself.
      if (error instanceof DOMException && error.name === "AbortError")
        void this.contend({ signal: this.ended.signal });
      else void this.lead();
    }
  }

  private ask(): void {
    if (this.source) return;
    if (++this.unanswered <= PATIENCE) return this.tell({ kind: "anyone" });
    this.unanswered = 0;
    void this.contend({ steal: true });
  }

  private async lead(): Promise<void> {
    await this.backlog;
    if (this.ended.signal.aborted || this.source) return;
    const source = (this.source = new EventSource(`${this.url}?follow=1&files=true&cursor=${this.cursor}`));
    const lose = (): void => {
      this.tell({ kind: "lost" });
      this.ended.abort();
    };
    let watchdog = setTimeout(lose, DEAD_AFTER_MS);
    const on = (kind: string, take: (frame: MessageEvent<string>) => void): void =>
      source.addEventListener(kind, (frame) => {
        clearTimeout(watchdog);
        watchdog = setTimeout(lose, DEAD_AFTER_MS);
        take(frame);
      });
    on("heartbeat", () => {});
    on("message", ({ data, lastEventId }) => {
      this.tell({ kind: "event", after: this.cursor, cursor: Number(lastEventId), data });
      this.deliver(data, Number(lastEventId));
    });
    on("files", ({ data }) => {
      this.tell({ kind: "files", workspace: data });
      this.onFiles(data);
    });
    source.addEventListener("error", lose);
    await new Promise<void>((done) => {
      this.stepDown = () => {
        clearTimeout(watchdog);
        source.close();
        this.source = undefined;
        done();
      };
    });
  }

  private hear(news: News): void {
    if (news.kind === "anyone") return this.source && this.tell({ kind: "here", after: this.cursor });
    if (this.source) return;
    this.unanswered = 0;
    if (news.kind === "lost") this.ended.abort();
    else if (news.kind === "files") this.onFiles(news.workspace);
    else if ("after" in news)
      this.backlog = this.backlog.then(() => this.take(news)).catch(() => this.ended.abort());
  }

  private async take(news: Extract<News, { after: number }>): Promise<void> {
    if (news.after > this.cursor) {
      const reply = await fetch(`${this.url}?cursor=${this.cursor}`, { signal: this.ended.signal });
      if (!reply.ok) throw new Error(`The API answered ${reply.status}`);
      for (const frame of (await reply.text()).split("\n\n")) {
        const [data, id] = [/^data: ?([^\n]*)/m, /^id: ?(\d+)/m].map((field) => field.exec(frame)?.[1]);
        if (data && id) this.deliver(data, Number(id));
      }
      // What is still missing has been erased.
      this.cursor = Math.max(this.cursor, news.after);
    }
    if (news.kind === "event") this.deliver(news.data, news.cursor);
  }

  private deliver(data: string, cursor: number): void {
    if (cursor <= this.cursor || this.ended.signal.aborted) return;
    this.cursor = cursor;
    this.onEvent(data);
  }
}

/** Gives each event after `cursor` once and in order, until the connection is lost. Then gives how far it came. */
export function followEvents(
  user: string,
  url: string,
  cursor: number,
  onEvent: (data: string) => void,
  onFiles: (workspace: string) => void,
): Promise<number> {
  return new SharedStream(`choir.events.${user}`, url, cursor, onEvent, onFiles).follow();
}
