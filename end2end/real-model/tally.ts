// Prints how often each step passed in each dialect, and fails a check in which no round passed.
import type { FullResult, Reporter, TestCase, TestResult } from "@playwright/test/reporter";

/** A round annotates itself with its dialect, and with the name of each step that passed or was missed. */
export type Note = "dialect" | "passed" | "missed";

const WHOLE_ROUND = "The whole round";

export default class Tally implements Reporter {
  private rounds: { dialect: string; passed: string[]; missed: string[] }[] = [];
  private steps: string[] = [];

  onTestEnd(_: TestCase, { annotations, status }: TestResult) {
    const noted = (...notes: Note[]) =>
      annotations.filter(({ type }) => notes.includes(type as Note)).map((note) => note.description ?? "");
    const [passed, missed] = [noted("passed"), noted("missed")];
    // A round can leave steps out, so the fullest gives the order.
    const lists = [this.steps, noted("passed", "missed")].toSorted((one, other) => other.length - one.length);
    this.steps = [...new Set(lists.flat())];
    (status === "passed" && missed.length === 0 ? passed : missed).push(WHOLE_ROUND);
    this.rounds.push({ dialect: noted("dialect")[0], passed, missed });
  }

  async onEnd({ status }: FullResult): Promise<Pick<FullResult, "status">> {
    if (this.rounds.length === 0) return { status };
    const dialects = [...new Set(this.rounds.map(({ dialect }) => dialect))];
    const columns = dialects.map((name) => this.rounds.filter(({ dialect }) => dialect === name));
    console.log(`\n| Step | ${dialects.join(" | ")} | All |\n|---|---|${"---|".repeat(dialects.length)}`);
    for (const step of [...this.steps, WHOLE_ROUND]) {
      const cells = [...columns, this.rounds].map((rounds) => {
        const count = (kind: "passed" | "missed") =>
          rounds.filter((round) => round[kind].includes(step)).length;
        return `${count("passed")} of ${count("passed") + count("missed")}`;
      });
      console.log(`| ${step} | ${cells.join(" | ")} |`);
    }
    if (this.rounds.some(({ passed }) => passed.includes(WHOLE_ROUND))) return { status };
    console.error("\nNo round passed. Each round's requests are in end2end/results/real-model.");
    return { status: "failed" };
  }
}
