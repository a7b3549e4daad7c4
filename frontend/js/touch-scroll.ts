// xterm scrolls only by wheel. A swipe becomes one, so full-screen programs get their arrows or mouse reports.
import type { Terminal } from "@xterm/xterm";

export function scrollByTouch(terminal: Terminal, element: HTMLElement): void {
  let lastY = 0;
  const follow = (event: TouchEvent): void => {
    const [touch, second] = event.touches;
    if (!touch || second) return;
    event.preventDefault();
    const rowHeight = element.clientHeight / terminal.rows;
    const rows = Math.trunc((lastY - touch.clientY) / rowHeight);
    lastY -= rows * rowHeight;
    if (terminal.buffer.active.type === "normal") return terminal.scrollLines(rows);
    const { clientX, clientY } = touch;
    const wheel = { deltaY: Math.sign(rows), deltaMode: WheelEvent.DOM_DELTA_LINE, clientX, clientY };
    for (let row = 0; row < Math.abs(rows); row++)
      terminal.element?.dispatchEvent(new WheelEvent("wheel", wheel));
  };
  element.addEventListener("touchstart", (event) => (lastY = event.touches[0]?.clientY ?? 0), {
    passive: true,
  });
  element.addEventListener("touchmove", follow, { passive: false });
}
