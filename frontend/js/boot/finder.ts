// Finds things for the browser verifier by what a person would read, in same-origin frames too.
import { isShown } from "./visible";

const SELECTORS: Record<string, string> = {
  control: "button, a, summary, label, input, [role], [onclick]",
  field: "input, textarea, [contenteditable]",
  text: "body, body *",
};

function namesOf(element: Element): string[] {
  const labels = [...((element as HTMLInputElement).labels ?? [])].map((label) => label.innerText);
  const attributes = ["aria-label", "placeholder", "title", "value"].map((name) =>
    element.getAttribute(name),
  );
  return [(element as HTMLElement).innerText, ...labels, ...attributes].map((name) =>
    (name ?? "").replace(/\s+/g, " ").trim(),
  );
}

globalThis.choirFind = (kind, name) => {
  const shown = [...document.querySelectorAll(SELECTORS[kind] ?? "*")].filter(isShown);
  const read = (element: Element): string[] => namesOf(element).slice(0, kind === "text" ? 1 : undefined);
  const partly = shown.filter((element) => read(element).some((one) => one.includes(name)));
  // The last is the innermost.
  const found = partly.find((element) => read(element).includes(name)) ?? partly.at(-1);
  if (found) {
    found.scrollIntoView({ block: "nearest", behavior: "instant" });
    const { x, y, width, height } = found.getBoundingClientRect();
    return { x: x + width / 2, y: y + height / 2 };
  }
  for (const frame of [...document.querySelectorAll("iframe")].filter(isShown)) {
    const inside = frame.contentDocument && (frame.contentWindow as typeof window).choirFind?.(kind, name);
    const { x, y } = frame.getBoundingClientRect();
    if (inside) return { x: x + inside.x, y: y + inside.y };
  }
  return null;
};
