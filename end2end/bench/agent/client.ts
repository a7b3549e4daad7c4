// The few routes of Choir's API that the benchmark needs, called with a token.
import type { Files } from "./task";

export interface Tokens {
  input: number;
  output: number;
  cached: number;
}

export interface Run {
  id: string;
  status: string;
  error: string | null;
  ended_at: number | null;
}

export interface Receipt {
  model: string | null;
  tokens: Tokens;
  cost_usd: number;
  unpriced: boolean;
}

export interface RunEvent {
  type: string;
  tokens?: Tokens;
}

export class Client {
  constructor(
    private origin: string,
    private token: string,
  ) {}

  /** A string is sent as it is, and anything else as JSON. */
  async call<Reply>(method: string, path: string, body?: string | object): Promise<Reply> {
    const reply = await fetch(`${this.origin}/api/v1${path}`, {
      method,
      headers: { authorization: `Bearer ${this.token}` },
      body: typeof body === "object" ? JSON.stringify(body) : body,
    });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`${method} ${path} got ${reply.status}: ${text}`);
    return JSON.parse(text || "null");
  }

  async events(run: Run): Promise<RunEvent[]> {
    const events = [];
    let query = "";
    do {
      const page = await this.call<{ items: { event: RunEvent }[]; next: string | null }>(
        "GET",
        `/runs/${run.id}/events${query}`,
      );
      events.push(...page.items.map(({ event }) => event));
      query = page.next ? `?cursor=${page.next}` : "";
    } while (query);
    return events;
  }

  async newWorkspace(name: string) {
    const { id } = await this.call<{ id: string }>("POST", "/workspaces", { name });
    return new Workspace(this, `/workspaces/${id}`);
  }
}

export class Workspace {
  constructor(
    readonly client: Client,
    readonly route: string,
  ) {}

  /** The presets are all that it can reach, and nothing waits for an approval. */
  async allow(presets: string[]) {
    const rules = await this.client.call<object>("GET", `${this.route}/rules`);
    await this.client.call("PUT", `${this.route}/rules`, { ...rules, profile: "unattended", presets });
  }

  /** An agent's installation is in the home folder, so it stays. */
  async replaceFiles(files: Files) {
    const { exit_code, stderr } = await this.shell("chmod -R u+rwX . && find . -mindepth 1 -delete");
    if (exit_code !== 0) throw new Error(`The workspace could not be emptied: ${stderr}`);
    await this.write(files);
  }

  async write(files: Files) {
    for (const [path, content] of Object.entries(files)) {
      await this.client.call("PUT", `${this.route}/files/${encodeURIComponent(path)}`, content);
    }
  }

  shell(command: string) {
    return this.client.call<{ exit_code: number; stdout: string; stderr: string }>(
      "POST",
      `${this.route}/exec`,
      { command, mode: "shell", timeout_ms: 30_000 },
    );
  }
}
