// What must hold whatever the model does: the diff is exact, and a follow-up carries the conversation.
import { expect, type Locator } from "@playwright/test";

import type { Exchange } from "./llama-server";

/** Each file's text, by its path. */
export type Tree = Record<string, string>;

/** Prints the workspace as a `Tree`. Choir keeps its own files in .choir, and undo treats .git apart. */
export const PRINT_TREE = `find . \\( -name .choir -o -name .git -o -name node_modules \\) -prune -o -type f -printf '%P\\0' |
  node -p 'JSON.stringify(Object.fromEntries(fs.readFileSync(0, "utf8").split("\\0").filter(Boolean)
    .map((path) => [path, fs.readFileSync(path, "utf8")])))'`;

export const changedPaths = (before: Tree, after: Tree) =>
  Object.keys({ ...before, ...after })
    .filter((path) => before[path] !== after[path])
    .toSorted();

const linesOf = (text = "") => text.match(/.*\r?\n|.+/g)?.map((line) => line.replace(/\r?\n$/, "")) ?? [];

/** Each row on the screen is the line that it claims to be, and the lines that it leaves unmarked are the same. */
export async function expectExactDiff(diff: Locator, before: Tree, after: Tree) {
  const paths = diff.locator(".file-name .path");
  await expect
    .poll(async () => (await paths.allTextContents()).toSorted())
    .toEqual(changedPaths(before, after));
  for (const file of await diff.locator(".file-diff").all()) {
    const path = (await file.locator(".file-name .path").textContent()) ?? "";
    const [oldLines, newLines] = [linesOf(before[path]), linesOf(after[path])];
    const [removed, added] = [new Set<number>(), new Set<number>()];
    for (const row of await file.locator("tr:has(td.text)").all()) {
      const [old, next, , text] = await row.locator("td").allTextContents();
      if (old) expect(text, `old line ${old} of ${path}`).toBe(oldLines[Number(old) - 1]);
      else added.add(Number(next) - 1);
      if (next) expect(text, `new line ${next} of ${path}`).toBe(newLines[Number(next) - 1]);
      else removed.add(Number(old) - 1);
    }
    const unmarked = (lines: string[], marked: Set<number>) => lines.filter((_, at) => !marked.has(at));
    expect(unmarked(newLines, added), `the rest of ${path}`).toEqual(unmarked(oldLines, removed));
  }
}

/** Apart from cache marks, which move. */
export function expectToContinue(earlier: Exchange, later: Exchange) {
  const [first, second] = [earlier, later].map(({ request }) => {
    const body = JSON.parse(request, (key, value) => (key === "cache_control" ? undefined : value));
    return [body.system ?? body.instructions, body.tools, ...(body.messages ?? body.input)];
  });
  expect(second.length).toBeGreaterThan(first.length);
  expect(second.slice(0, first.length), "the start of the follow-up's request").toEqual(first);
}
