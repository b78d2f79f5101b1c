const DRAG_PX = 6;

/** For `onPointerDown`: drags an element among its siblings, which make way. `drop` gets its new place. */
export function dragToReorder(event: PointerEvent, drop: (index: number) => void): void {
  const item = event.currentTarget as HTMLElement;
  const row = item.parentElement;
  if (event.button !== 0 || !row) return;
  const items = [...row.children] as HTMLElement[];
  const boxes = items.map((one) => one.getBoundingClientRect());
  const [own, bounds] = [item.getBoundingClientRect(), row.getBoundingClientRect()];
  const from = items.indexOf(item);
  let to = from;
  let dragging = false;

  function move({ clientX }: PointerEvent): void {
    const distance = clientX - event.clientX;
    if (!dragging && Math.abs(distance) < DRAG_PX) return;
    if (!dragging) item.setPointerCapture(event.pointerId);
    dragging = true;
    item.dataset.dragged = "";
    const shift = Math.min(Math.max(distance, bounds.left - own.left), bounds.right - own.right);
    const ways = boxes.map(({ left, width, top }, index): number => {
      const middle = left + width / 2;
      if (top !== own.top) return 0;
      if (index < from && own.left + shift < middle) return 1;
      return index > from && own.right + shift > middle ? -1 : 0;
    });
    to = ways.reduce((place, way) => place - way, from);
    items.forEach((one, index) => {
      one.style.translate = `${one === item ? shift : (ways[index] ?? 0) * own.width}px`;
    });
  }

  function end({ type }: PointerEvent): void {
    listening.abort();
    if (!dragging) return;
    delete item.dataset.dragged;
    for (const one of items) one.style.translate = "";
    // The release is also a click, which must not open what was dragged.
    addEventListener("click", (click) => click.stopPropagation(), {
      capture: true,
      signal: AbortSignal.timeout(0),
    });
    if (type === "pointerup" && to !== from) drop(to);
  }

  const listening = new AbortController();
  const { signal } = listening;
  addEventListener("pointermove", move, { signal });
  addEventListener("pointerup", end, { signal });
  addEventListener("pointercancel", end, { signal });
}
