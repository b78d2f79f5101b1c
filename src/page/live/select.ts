import type { SelectList } from "./api.js";
import { elementsOf } from "./events.js";

const MAX_OPTIONS = 10_000;
const TYPING_MS = 1000;

let open: HTMLSelectElement | undefined;
let typedAt = -TYPING_MS;

/** The list that this event would drop down, in a window that no screencast shows. */
export function dropDownOf(event: MouseEvent | KeyboardEvent): HTMLSelectElement | undefined {
  const [select] = elementsOf(event).filter((one) => one instanceof HTMLSelectElement);
  if (!select || select.multiple || select.size > 1 || select.matches(":disabled")) return undefined;
  if (getComputedStyle(select).appearance === "base-select") return undefined;
  return (event instanceof MouseEvent ? event.button === 0 : opens(event)) ? select : undefined;
}

function opens({ key, altKey, timeStamp }: KeyboardEvent): boolean {
  // A space within a name that is being typed is part of the name.
  if (key === " ") return timeStamp - typedAt > TYPING_MS;
  if (key.length === 1) typedAt = timeStamp;
  return key === "Enter" || key === "F4" || (altKey && (key === "ArrowDown" || key === "ArrowUp"));
}

export function openList(select: HTMLSelectElement): SelectList {
  open = select;
  select.focus();
  const { x, y, width, height } = select.getBoundingClientRect();
  const options = [...select.options]
    .filter((option) => getComputedStyle(option).display !== "none")
    .slice(0, MAX_OPTIONS)
    .map((option) => ({
      index: option.index,
      label: option.label.slice(0, 500),
      group: option.closest("optgroup")?.label.slice(0, 500) ?? "",
      disabled: option.matches(":disabled"),
    }));
  return { box: { x, y, width, height }, selected: select.selectedIndex, options };
}

export function choose(index: number): void {
  const select = open;
  open = undefined;
  if (!select?.options[index]?.matches(":enabled") || select.selectedIndex === index) return;
  select.selectedIndex = index;
  announceChange(select);
}

export function announceChange(field: Element): void {
  field.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  field.dispatchEvent(new Event("change", { bubbles: true }));
}
