import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { MenuTarget, TabCommand } from "../../src/contract/live-view.js";
import type { EditCommand } from "./api.js";
import { writeClipboard } from "./clipboard.js";

interface Props {
  target: MenuTarget;
  at: { x: number; y: number };
  run(command: TabCommand): void;
  edit(command: EditCommand): void;
  close(): void;
}

export function PageMenu({
  target: { link, selection, editable },
  at,
  run,
  edit,
  close,
}: Props): JSX.Element {
  const menu = useRef<HTMLDivElement>(null);
  const items: [label: string, offered: unknown, act: () => void][] = [
    ["Open link in new tab", link, () => run({ action: "open", address: link })],
    ["Copy link address", link, () => void writeClipboard(link ?? "")],
    ["Cut", editable && selection, () => edit("cut")],
    ["Copy", selection, () => edit("copy")],
    ["Paste", editable, () => edit("paste")],
    ["Select all", true, () => edit("selectAll")],
    ["Reload", !editable, () => run({ action: "reload" })],
  ];
  useLayoutEffect(() => {
    const element = menu.current;
    if (!element?.parentElement) return;
    const { left, top, right, bottom } = element.parentElement.getBoundingClientRect();
    element.style.left = `${Math.min(at.x, right - element.offsetWidth) - left}px`;
    element.style.top = `${Math.min(at.y, bottom - element.offsetHeight) - top}px`;
    element.querySelector("button")?.focus();
  }, [at]);
  const onKeyDown = ({ key, target }: KeyboardEvent): void => {
    const { nextElementSibling: next, previousElementSibling: previous } = target as Element;
    if (key === "Escape") close();
    else if (key.startsWith("Arrow")) ((key === "ArrowUp" ? previous : next) as HTMLElement | null)?.focus();
  };
  return (
    <div
      class="live-cover"
      onPointerDown={({ target, currentTarget }) => target === currentTarget && close()}
    >
      <div class="live-menu" role="menu" ref={menu} onKeyDown={onKeyDown}>
        {items
          .filter(([, offered]) => offered)
          .map(([label, , act]) => (
            <button
              key={label}
              type="button"
              role="menuitem"
              onClick={() => {
                close();
                act();
              }}
            >
              {label}
            </button>
          ))}
      </div>
    </div>
  );
}
