import { Fragment, type JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Question } from "../../src/contract/live-view.js";
import type { Reply } from "./dialog.js";

const TYPING_MS = 1000;
const STEPS: Record<string, number> = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: 10,
  PageUp: -10,
  End: 1e6,
  Home: -1e6,
};

interface Props {
  question: Extract<Question, { kind: "select" }>;
  reply: Reply;
}

/** A `<select>`'s list, which the remote browser would draw in a window of its own. */
export function SelectList({ question: { box, options, selected }, reply }: Props): JSX.Element {
  const list = useRef<HTMLDivElement>(null);
  const typed = useRef({ text: "", at: 0 });
  const [current, setCurrent] = useState(selected);
  const enabled = options.filter(({ disabled }) => !disabled);
  const choose = (index: number): void => reply({ accept: true, index });

  useLayoutEffect(() => {
    const element = list.current;
    if (!element?.parentElement) return;
    const { clientWidth, clientHeight } = element.parentElement;
    const below = clientHeight - box.y - box.height;
    const down = below >= element.offsetHeight || below >= box.y;
    element.style.minWidth = `${Math.min(box.width, clientWidth)}px`;
    element.style.maxHeight = `${Math.max(60, Math.min(400, down ? below : box.y))}px`;
    element.style.left = `${Math.max(0, Math.min(box.x, clientWidth - element.offsetWidth))}px`;
    element.style.top = `${Math.max(0, down ? box.y + box.height : box.y - element.offsetHeight)}px`;
    element.focus();
  }, []);
  useLayoutEffect(
    () => list.current?.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" }),
    [current],
  );

  const onKeyDown = (event: KeyboardEvent): void => {
    const { key, timeStamp } = event;
    const position = enabled.findIndex(({ index }) => index === current);
    const sofar = timeStamp - typed.current.at < TYPING_MS ? typed.current.text : "";
    const step = STEPS[key];
    event.preventDefault();
    if (key === "Escape") reply({ accept: false });
    else if (key === "Enter" || key === "Tab" || (key === " " && !sofar)) choose(current);
    else if (step)
      setCurrent(enabled[Math.max(0, Math.min(position + step, enabled.length - 1))]?.index ?? current);
    else if (key.length === 1) {
      // The same letter again goes on to the next name that starts with it.
      const text = sofar === key.toLowerCase() ? sofar : sofar + key.toLowerCase();
      typed.current = { text, at: timeStamp };
      const from = Math.max(0, position + (text.length === 1 ? 1 : 0));
      const around = [...enabled.slice(from), ...enabled.slice(0, from)];
      setCurrent(around.find(({ label }) => label.toLowerCase().startsWith(text))?.index ?? current);
    }
  };

  return (
    <div
      class="live-cover"
      onPointerDown={({ target, currentTarget }) => target === currentTarget && reply({ accept: false })}
    >
      <div
        class="live-list"
        role="listbox"
        aria-label="Options"
        aria-activedescendant={`live-option-${current}`}
        tabIndex={0}
        ref={list}
        onKeyDown={onKeyDown}
      >
        {options.map(({ index, label, group, disabled }, at) => (
          <Fragment key={index}>
            {group && group !== options[at - 1]?.group && <b>{group}</b>}
            <button
              type="button"
              role="option"
              id={`live-option-${index}`}
              class={group ? "live-grouped" : undefined}
              tabIndex={-1}
              aria-selected={index === current}
              disabled={disabled}
              onPointerMove={() => !disabled && setCurrent(index)}
              onClick={() => choose(index)}
            >
              {label}
            </button>
          </Fragment>
        ))}
      </div>
    </div>
  );
}
