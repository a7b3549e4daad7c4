// Keeps the page above a touch screen's keyboard. Safari lays that over the page, and others shrink the page.
import { isTouchScreen } from "./page";

const KEYBOARD_SHARE = 0.2;

export function followKeyboard(): void {
  const [view, page] = [window.visualViewport, document.documentElement];
  if (!view || !isTouchScreen()) return;
  let whole = { width: 0, height: 0 };
  const measure = (): void => {
    // A pinch shrinks what is in view too.
    if (Math.abs(view.scale - 1) > 0.01) return;
    whole = {
      width: innerWidth,
      height: Math.max(view.height, whole.width === innerWidth ? whole.height : 0),
    };
    page.toggleAttribute("data-keyboard", view.height < whole.height * (1 - KEYBOARD_SHARE));
    page.style.setProperty("--screen", `${view.height}px`);
    page.style.setProperty("--screen-top", `${view.offsetTop}px`);
  };
  view.addEventListener("resize", measure);
  view.addEventListener("scroll", measure);
  measure();
}
