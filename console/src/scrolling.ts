// Back returns to where one was. The browser cannot see to that, since a page is loaded anew after it has tried.
import { useEffect } from "preact/hooks";
import type { Route } from "./route";

export function useScrollMemory(main: { current: HTMLElement | null }, route: Route) {
  useEffect(() => {
    const element = main.current as HTMLElement;
    const note = ({ target }: Event) => {
      // At phone width the window scrolls, and otherwise the element.
      if ((target as Element).closest("a")) history.replaceState({ top: element.scrollTop + scrollY }, "");
    };
    const top = history.state?.top;
    const restore = () => {
      if (element.querySelector(".busy")) return;
      changes.disconnect();
      for (const scrolled of [window, element]) scrolled.scrollTo(0, top);
    };
    const changes = new MutationObserver(restore);
    if (top) {
      changes.observe(element, { childList: true, subtree: true });
      restore();
    }
    element.addEventListener("click", note);
    return () => {
      changes.disconnect();
      element.removeEventListener("click", note);
    };
  }, [route]);
}
