import type { PageEvent } from "./api.js";
import { elementsOf, selectedText } from "./events.js";

export function cursorAt(event: MouseEvent): string {
  const [element] = elementsOf(event);
  if (!element) return "default";
  // A list of images ends with a keyword.
  const cursor = /[\w-]+$/.exec(getComputedStyle(element).cursor)?.[0] ?? "auto";
  if (cursor !== "auto") return cursor;
  return element.matches(":read-write") || isOverText(element, event) ? "text" : "default";
}

function isOverText(element: Element, { clientX: x, clientY: y }: MouseEvent): boolean {
  const range = document.createRange();
  return [...element.childNodes].some((node) => {
    if (!(node instanceof Text)) return false;
    range.selectNode(node);
    return [...range.getClientRects()].some(
      ({ left, right, top, bottom }) => x >= left && x <= right && y >= top && y <= bottom,
    );
  });
}

export function menuAt(event: MouseEvent): PageEvent {
  const elements = elementsOf(event);
  return {
    type: "menu",
    link: elements.find((one): one is HTMLAnchorElement => one instanceof HTMLAnchorElement)?.href ?? "",
    image: elements.find((one) => one instanceof HTMLImageElement)?.currentSrc ?? "",
    selection: selectedText(),
    editable: elements[0]?.matches(":read-write") ?? false,
  };
}
