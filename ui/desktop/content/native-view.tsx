import type { JSX } from "preact";
import { useImperativeHandle, useLayoutEffect, useRef } from "preact/hooks";
import { useDesktop } from "../state/context.js";
import { focusPage, pageView } from "../state/focus.js";

const LINE_PX = 40;

/** Browserbase's own live view. The sandbox keeps it from leading this window elsewhere. */
export function NativeView({
  url,
  acceleratedScroll,
}: {
  url: string;
  acceleratedScroll: boolean;
}): JSX.Element {
  const frame = useRef<HTMLIFrameElement>(null);
  useImperativeHandle(pageView, () => ({ focus: () => frame.current?.focus() }), []);
  useLayoutEffect(() => {
    if (document.activeElement === document.body) focusPage();
  }, [url]);
  return (
    <>
      <iframe
        // A new frame, since a new address in the old one would add to this window's history.
        key={url}
        ref={frame}
        title="Browserbase live view"
        src={url}
        sandbox="allow-same-origin allow-scripts"
        allow="clipboard-read; clipboard-write"
      />
      {acceleratedScroll && <PointerCover />}
    </>
  );
}

/** No page can hear the wheel over another origin's frame, so this takes the whole pointer. */
function PointerCover(): JSX.Element {
  const { send } = useDesktop();

  function pointOf(event: MouseEvent): { type: "pointer"; x: number; y: number } {
    const { left, top, width, height } = (event.currentTarget as HTMLElement).getBoundingClientRect();
    const part = (offset: number, whole: number): number => Math.min(Math.max(offset / whole, 0), 1);
    return { type: "pointer", x: part(event.clientX - left, width), y: part(event.clientY - top, height) };
  }

  const forward =
    (action: "down" | "up" | "move") =>
    (event: MouseEvent): void => {
      event.preventDefault();
      if (action === "down") focusPage();
      const { button, buttons, detail } = event;
      send({ ...pointOf(event), action, button, buttons, clickCount: Math.min(detail, 3) });
    };

  return (
    <div
      class="pointer-cover"
      aria-hidden="true"
      onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
      onMouseDown={forward("down")}
      onMouseUp={forward("up")}
      onMouseMove={forward("move")}
      onWheel={(event) => {
        event.preventDefault();
        const unit = [1, LINE_PX, event.currentTarget.clientHeight][event.deltaMode] ?? 1;
        send({
          ...pointOf(event),
          action: "wheel",
          deltaX: event.deltaX * unit,
          deltaY: event.deltaY * unit,
        });
      }}
    />
  );
}
