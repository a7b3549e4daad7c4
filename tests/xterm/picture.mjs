// Gives output to xterm's own headless build, and says all that can be seen of the result.
// Each line of input is {cols, rows, steps}, where a step is an array of bytes or {cols, rows}.
import { createInterface } from "node:readline";

import unicode from "@xterm/addon-unicode11";
import xterm from "@xterm/headless";

const ATTRIBUTES = "Bold Dim Italic Blink Inverse Invisible Strikethrough Overline Underline".split(" ");

function styleOf(cell) {
  const colours = [cell.getFgColorMode(), cell.getFgColor(), cell.getBgColorMode(), cell.getBgColor()];
  const attributes = ATTRIBUTES.filter((name) => cell[`is${name}`]());
  return cell.isAttributeDefault() ? "" : `<${[...colours, ...attributes]}>`.replace("<0,-1,0,-1>", "");
}

function rowsOf(buffer, cols) {
  return Array.from({ length: buffer.length }, (_, y) => {
    const line = buffer.getLine(y);
    const cells = Array.from({ length: cols }, (_cell, x) => line.getCell(x));
    const text = cells.map((cell) => (cell.getWidth() ? styleOf(cell) + (cell.getChars() || " ") : ""));
    return (line.isWrapped ? "↪" : "") + text.join("").trimEnd();
  });
}

for await (const line of createInterface({ input: process.stdin })) {
  const { cols, rows, steps } = JSON.parse(line);
  const terminal = new xterm.Terminal({
    cols,
    rows,
    scrollback: 5000,
    allowProposedApi: true,
    logLevel: "off",
  });
  terminal.loadAddon(new unicode.Unicode11Addon());
  terminal.unicode.activeVersion = "11";
  const [decoder, seen] = [new TextDecoder(), { title: "", answers: "" }];
  terminal.onTitleChange((title) => (seen.title = title));
  const write = (text) => new Promise((done) => terminal.write(text, done));
  for (const step of steps) {
    if (Array.isArray(step)) await write(decoder.decode(Uint8Array.from(step), { stream: true }));
    else terminal.resize(step.cols, step.rows);
  }
  terminal.onData((answer) => (seen.answers += answer));
  // Whether the cursor is shown, and how the mouse is reported.
  await write("\x1b[?25$p\x1b[?1006$p");
  const { active, normal } = terminal.buffer;
  const beneath = active.type === "alternate" ? rowsOf(normal, terminal.cols) : [];
  const cursor = [active.cursorX, active.cursorY];
  console.log(
    JSON.stringify({ rows: rowsOf(active, terminal.cols), beneath, cursor, ...seen, ...terminal.modes }),
  );
  terminal.dispose();
}
