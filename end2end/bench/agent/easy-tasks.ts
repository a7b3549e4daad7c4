// The prompt names the file, and the change is a line or a few.
import { ES_MODULES, nodeTest, pythonTest, type Task } from "./task";

const PRICE = `export function total(price, quantity) {
  return price + quantity;
}
`;

const SETTINGS = `{
  "host": "localhost",
  "port": 3000,
  "retries": 3
}
`;

const TEMPERATURE = `def to_fahrenheit(celsius):
    return celsius * 9 / 5 + 32
`;

const LIMITS = `// Limits on uploads.
export const MAX_FILES = 10;
export const MAX_MEGABYTES = 25;
export const MAX_NAME_LENGTH = 255;
`.replaceAll("\n", "\r\n");
const RAISED_LIMITS = LIMITS.replace("MEGABYTES = 25", "MEGABYTES = 100");

export const EASY_TASKS: Task[] = [
  {
    name: "Fix a wrong operator",
    prompt: "In price.js, total adds the price and the quantity. It should multiply them. Fix it.",
    files: { ...ES_MODULES, "price.js": PRICE },
    solution: { "price.js": PRICE.replace("+", "*") },
    test: nodeTest(`import { total } from "./price.js";
assert.deepEqual([total(3, 4), total(2.5, 2), total(7, 0)], [12, 5, 0]);`),
  },
  {
    name: "Change a setting",
    prompt: "Change the port in settings.json to 8080. Leave the other settings as they are.",
    files: { "settings.json": SETTINGS },
    solution: { "settings.json": SETTINGS.replace("3000", "8080") },
    test: nodeTest(`const settings = JSON.parse(readFileSync("settings.json", "utf8"));
assert.deepEqual(settings, { host: "localhost", port: 8080, retries: 3 });`),
  },
  {
    name: "Add a function",
    prompt: "Add a function to_celsius(fahrenheit) to temperature.py. It is the inverse of to_fahrenheit.",
    files: { "temperature.py": TEMPERATURE },
    solution: {
      "temperature.py": `${TEMPERATURE}

def to_celsius(fahrenheit):
    return (fahrenheit - 32) * 5 / 9
`,
    },
    test: pythonTest(`from temperature import to_celsius, to_fahrenheit
for celsius, fahrenheit in [(100, 212), (-40, -40), (37.5, 99.5)]:
    assert abs(to_celsius(fahrenheit) - celsius) < 1e-9
    assert abs(to_fahrenheit(celsius) - fahrenheit) < 1e-9`),
  },
  {
    name: "Edit a file with CRLF",
    prompt: "In limits.js, raise MAX_MEGABYTES to 100. Change nothing else.",
    files: { ...ES_MODULES, "limits.js": LIMITS },
    solution: { "limits.js": RAISED_LIMITS },
    test: nodeTest(`assert.equal(readFileSync("limits.js", "utf8"), ${JSON.stringify(RAISED_LIMITS)});`),
  },
];
