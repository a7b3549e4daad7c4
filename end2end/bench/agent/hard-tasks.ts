// The change has several parts, or cases that a hasty one misses.
import { ES_MODULES, nodeTest, pythonTest, type Task } from "./task";

const CACHE = `/** Remembers what \`load(key)\` gave. */
export function cached(load) {
  const values = new Map();
  return async (key) => {
    if (!values.has(key)) values.set(key, await load(key));
    return values.get(key);
  };
}
`;

const COMMAND = `import argparse

from counting import most_common

parser = argparse.ArgumentParser(description="Prints the most common words of a file.")
parser.add_argument("file")
parser.add_argument("--top", type=int, default=3)
arguments = parser.parse_args()

with open(arguments.file, encoding="utf-8") as file:
    for word, count in most_common(file.read(), arguments.top):
        print(count, word)
`;

const COUNTING = String.raw`import re
from collections import Counter


def most_common(text, top):
    return Counter(re.findall(r"\w+", text.lower())).most_common(top)
`;

const OPTIONS = `# words

    python3 words.py FILE

| Option | Does |
|---|---|
| \`--top N\` | Prints N words, and not 3 |
`;

export const HARD_TASKS: Task[] = [
  {
    name: "Add an option, with its docs",
    prompt:
      "Add an option --min-length N to words.py, which leaves out words shorter than N letters. " +
      "--top counts only the words that are left. Document it beside the other option.",
    files: { "words.py": COMMAND, "counting.py": COUNTING, "README.md": OPTIONS },
    solution: {
      "words.py": COMMAND.replace(
        "arguments =",
        'parser.add_argument("--min-length", type=int, default=1)\narguments =',
      ).replace("arguments.top", "arguments.top, arguments.min_length"),
      "counting.py": COUNTING.replace("text, top", "text, top, shortest").replace(
        String.raw`r"\w+"`,
        String.raw`r"\w{%d,}" % shortest`,
      ),
      "README.md": `${OPTIONS}| \`--min-length N\` | Leaves out shorter words |\n`,
    },
    test: pythonTest(`import pathlib, subprocess, sys
pathlib.Path("sample.txt").write_text("a a a a a of of of of Tide tide tide water water ebb")
def words(*options):
    return subprocess.check_output([sys.executable, "words.py", "sample.txt", *options], text=True).splitlines()
assert words() == ["5 a", "4 of", "3 tide"]
assert words("--min-length", "4") == ["3 tide", "2 water"]
assert words("--min-length", "2", "--top", "2") == ["4 of", "3 tide"]
assert "--min-length" in pathlib.Path("README.md").read_text()`),
  },
  {
    name: "Fix a race",
    prompt:
      "With src/cache.js, two calls for one key at the same time load it twice. Make them share one load. " +
      "A load that fails must still be tried again by a later call.",
    files: { ...ES_MODULES, "src/cache.js": CACHE },
    solution: {
      "src/cache.js": `/** Remembers what \`load(key)\` gave. */
export function cached(load) {
  const loads = new Map();
  return async (key) => {
    if (!loads.has(key)) {
      const loading = Promise.resolve(load(key));
      loads.set(key, loading);
      loading.catch(() => loads.delete(key));
    }
    return loads.get(key);
  };
}
`,
    },
    test: nodeTest(`import { setTimeout as sleep } from "node:timers/promises";
import { cached } from "./src/cache.js";
const loaded = [];
let down = false;
const get = cached(async (key) => {
  loaded.push(key);
  await sleep(5);
  if (down) throw new Error("down");
  return key.toUpperCase();
});
assert.deepEqual(await Promise.all([get("a"), get("a"), get("b")]), ["A", "A", "B"]);
assert.equal(await get("a"), "A");
down = true;
await Promise.all([assert.rejects(get("c"), /down/), assert.rejects(get("c"), /down/)]);
down = false;
assert.equal(await get("c"), "C");
assert.deepEqual(loaded, ["a", "b", "c", "c"]);`),
  },
  {
    name: "Implement a specification",
    prompt: "src/csv.js only splits at commas. Make it do all that FORMAT.md says.",
    files: {
      ...ES_MODULES,
      "FORMAT.md": `# The format

\`parse(text)\` gives an array of rows, each an array of strings.

- A comma ends a field. LF or CRLF ends a row, and the last row need not have one.
- A field may be empty. Empty text has no rows.
- A field in double quotes may hold commas and line breaks. Two quotes in it stand for one.
- A quote that is never closed throws a \`SyntaxError\`.
`,
      "src/csv.js": String.raw`export function parse(text) {
  return text.split("\n").map((line) => line.split(","));
}
`,
    },
    solution: {
      "src/csv.js": String.raw`export function parse(text) {
  const field = /(?:"((?:[^"]|"")*)"|([^",\r\n]*))(,|\r?\n|$)/y;
  const rows = [];
  let row = [];
  while (field.lastIndex < text.length || row.length > 0) {
    const found = field.exec(text);
    if (!found) throw new SyntaxError("A quote is not closed.");
    row.push(found[1]?.replaceAll('""', '"') ?? found[2]);
    if (found[3] !== ",") {
      rows.push(row);
      row = [];
    }
  }
  return rows;
}
`,
    },
    test: nodeTest(String.raw`import { parse } from "./src/csv.js";
assert.deepEqual(parse(""), []);
assert.deepEqual(parse("a,b\r\nc,d\n"), [["a", "b"], ["c", "d"]]);
assert.deepEqual(parse(",a,"), [["", "a", ""]]);
assert.deepEqual(parse('"a,b","two\nlines"\n"say ""hi""",""'), [["a,b", "two\nlines"], ['say "hi"', ""]]);
assert.deepEqual(parse('""'), [[""]]);
assert.throws(() => parse('a,"b\n'), SyntaxError);`),
  },
];
