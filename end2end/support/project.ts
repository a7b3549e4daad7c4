// A small project of our own, for pictures that are committed.
import { readFileSync } from "node:fs";
import { join } from "node:path";

export const FILES = {
  "README.md": "# Tide tables\n\nFinds the next high water.\n",
  "package.json": '{ "name": "tides", "type": "module", "scripts": { "test": "node test.js" } }\n',
  "src/tides.js": `// High water comes every 12 hours and 25 minutes.
const PERIOD = 12 * 60 + 25;

export function nextHighWater(known, now) {
  const periods = Math.floor((now - known) / PERIOD);
  return known + periods * PERIOD;
}
`,
  "test.js": `import { nextHighWater } from "./src/tides.js";

for (const [name, now, expected] of [["at high water", 745, 745], ["on the ebb", 100, 745], ["a day later", 1440, 1490]]) {
  const found = nextHighWater(0, now);
  console.log(found === expected ? \`pass  \${name}\` : \`FAIL  \${name}: \${found}, not \${expected}\`);
  if (found !== expected) process.exitCode = 1;
}
`,
};

export const FIX = [
  {
    text: "I’ll start with the function that the failing tests call.",
    calls: [{ name: "read", arguments: { path: "src/tides.js" } }],
  },
  {
    text: "It rounds the number of periods **down**, so it finds the last high water and not the next.",
    calls: [
      { name: "edit", arguments: { path: "src/tides.js", old_text: "Math.floor", new_text: "Math.ceil" } },
      { name: "execute", arguments: { command: "node test.js" } },
    ],
  },
  { text: "`nextHighWater` now rounds up, and all three tests pass." },
];

export async function addProject(desktop) {
  for (const [path, content] of Object.entries(FILES)) await desktop.write(path, content);
}

/** With three commits on main, a branch and a stash. */
export async function addRepository(desktop) {
  await addProject(desktop);
  await desktop.sh(`git config --global user.name First; git config --global user.email first@example.com
    git init -qb main; git add .; git commit -qm Begin
    for n in 1 2; do echo "Note $n." >> README.md; git commit -qam "Note $n"; done
    git branch side; echo idea >> README.md; git stash -q`);
}

export const SIGNED_IN_TO_API = "/api/me ada, /api/me?a=1 ada, /api/live ada";

export async function serveTwoPorts(desktop) {
  await desktop.write(
    "two-ports.mjs",
    readFileSync(join(import.meta.dirname, "../../tests/apps/two-ports.mjs")),
  );
  await desktop.sh("node two-ports.mjs >/dev/null 2>&1 &");
}
