// The benchmark's table, with a column for each agent.
import type { Attempt } from "./attempt";

const figure = (number: number) => number.toLocaleString("en-US");
const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);

export const tableRow = (title: string, cells: string[]) => `| ${[title, ...cells].join(" | ")} |`;

export function outcome({ solved, stopped, calls, receipt }: Attempt) {
  const tokens = figure(receipt.tokens.input + receipt.tokens.output);
  const turns = `${calls.length} ${calls.length === 1 ? "turn" : "turns"}`;
  const reason = stopped ? ` (${stopped.replaceAll(/[|\s]+/g, " ").slice(0, 80)})` : "";
  return `${solved ? "Solved" : "Not solved"}: ${turns}, ${tokens} tokens${reason}`;
}

export const largestOpening = (attempts: Attempt[]) =>
  Math.max(0, ...attempts.map(({ calls }) => calls[0]?.input ?? 0));

function cost(attempts: Attempt[]) {
  if (attempts.some(({ receipt }) => receipt.unpriced)) return "unknown";
  return `$${sum(attempts.map(({ receipt }) => receipt.cost_usd)).toFixed(4)}`;
}

/** Takes each agent's attempts. */
export function totals(columns: Attempt[][]) {
  const row = (title: string, cell: (attempts: Attempt[]) => string) => tableRow(title, columns.map(cell));
  const tokens = (kind: "input" | "cached" | "output") => (attempts: Attempt[]) =>
    figure(sum(attempts.map(({ receipt }) => receipt.tokens[kind])));
  return [
    row(
      "Tasks solved",
      (attempts) => `${attempts.filter(({ solved }) => solved).length} of ${attempts.length}`,
    ),
    row("Tokens in", tokens("input")),
    row("Of those, cached", tokens("cached")),
    row("Tokens out", tokens("output")),
    row("Cost", cost),
    row("The largest opening request, in tokens", (attempts) => figure(largestOpening(attempts))),
  ].join("\n");
}
