// Syntax colour and changed words, for the lines of a diff.
import { LanguageDescription } from "@codemirror/language";
import { languages } from "@codemirror/language-data";
import { presentableDiff } from "@codemirror/merge";
import { classHighlighter, highlightTree } from "@lezer/highlight";

/** By work and not by time, so that a slow moment does not lose the marks. */
const DIFF_WITHIN = { scanLimit: 1000 };
/** Past this share, the lines were rewritten, and marks would only be noise. */
const MOST_CHANGED = 0.6;

export interface Line {
  old: number | null;
  new: number | null;
  text: string;
}

/** With the classes of each of its characters. */
interface Painted extends Line {
  classes: string[];
}

type Part = [text: string, classes: string];
type Paint = (from: number, to: number, classes: string) => void;

const joined = (lines: Line[]): string => lines.map((line) => line.text).join("\n");

/** Its places are in the lines' joined text, and must come in order. */
function painter(lines: Painted[]): Paint {
  let [at, start] = [0, 0];
  return (from, to, classes) => {
    for (let line = lines[at]; line && start < to; line = lines[at]) {
      line.classes.fill(classes, Math.max(0, from - start), to - start);
      if (to <= start + line.text.length) break;
      [at, start] = [at + 1, start + line.text.length + 1];
    }
  };
}

function markWords(run: Painted[]): void {
  const [removed, added] = [run.filter((line) => line.new === null), run.filter((line) => line.old === null)];
  if (removed.length === 0 || added.length === 0) return;
  if (removed.length !== added.length) return markBetween(removed, added);
  removed.forEach((line, at) => markBetween([line], added.slice(at, at + 1)));
}

function markBetween(removed: Painted[], added: Painted[]): void {
  const [before, after] = [joined(removed), joined(added)];
  const changes = presentableDiff(before, after, DIFF_WITHIN);
  const changed = changes.reduce((sum, one) => sum + one.toA - one.fromA + one.toB - one.fromB, 0);
  if (changed > MOST_CHANGED * (before.length + after.length)) return;
  const [paintOld, paintNew] = [painter(removed), painter(added)];
  for (const { fromA, toA, fromB, toB } of changes) {
    paintOld(fromA, toA, "word");
    paintNew(fromB, toB, "word");
  }
}

function partsOf({ text, classes }: Painted): Part[] {
  const parts: Part[] = [];
  for (let [from, to] = [0, 1]; to <= text.length; to += 1) {
    if (classes[to] === classes[from]) continue;
    // Half of a pair of surrogates is no text.
    if (/[\uDC00-\uDFFF]/.test(text.charAt(to))) continue;
    parts.push([text.slice(from, to), classes[from] ?? ""]);
    from = to;
  }
  return parts;
}

/** A hunk may begin inside a comment or a docstring. This is the line that would have opened it. */
function opening(text: string): Painted[] {
  const end = text.search(/(?:^|\s)\*\/$/m);
  const endsComment = end >= 0 && !text.slice(0, end).includes("/*");
  const [before = "", after] = text.split('"""');
  const endsDocstring =
    after?.startsWith("\n") && before.trim() !== "" && !/[:=(,]\s?[a-z]{0,2}$/.test(before.trimEnd());
  const marks = endsComment ? ["/*"] : endsDocstring ? ['"""'] : [];
  return marks.map((mark) => ({ old: null, new: null, text: mark, classes: [] }));
}

export async function colour(name: string, hunks: Line[][]): Promise<Part[][][]> {
  const parser = (await LanguageDescription.matchFilename(languages, name)?.load())?.language.parser;
  return hunks.map((hunk) => {
    const lines = hunk.map((line): Painted => ({
      ...line,
      classes: Array<string>(line.text.length).fill(""),
    }));
    for (const side of ["old", "new"] as const) {
      const own = lines.filter((line) => line[side] !== null);
      if ((own[0]?.[side] ?? 0) > 1) own.unshift(...opening(joined(own)));
      if (parser) highlightTree(parser.parse(joined(own)), classHighlighter, painter(own));
    }
    let run: Painted[] = [];
    for (const line of [...lines, undefined]) {
      if (line && (line.old === null || line.new === null)) run.push(line);
      else {
        markWords(run);
        run = [];
      }
    }
    return lines.map(partsOf);
  });
}
