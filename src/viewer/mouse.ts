import type { Protocol } from "devtools-protocol";
import type { ViewInput } from "../contract/live-view.js";
import { type CdpSession, ignoreGone } from "../driver/cdp/session.js";

type MouseInput = Extract<ViewInput, { type: "mouse" }>;

const TYPES = { down: "mousePressed", up: "mouseReleased", move: "mouseMoved" } as const;

/** The mouse, and HTML drag and drop, which the browser would hand to a system that has no mouse. */
export class Mouse {
  #last: MouseInput | undefined;
  #dragged: Protocol.Input.DragData | undefined;
  readonly #stop: () => void;

  constructor(private readonly session: CdpSession) {
    this.#stop = session.on("Input.dragIntercepted", ({ data }) => {
      // File paths belong to the browser's machine, so they are dropped.
      this.#dragged = { ...data, files: undefined };
      this.#drag("dragEnter", "dragOver").catch(ignoreGone);
      // The button may be released before the browser reports the drag.
      if (this.#last?.buttons === 0) this.#drag("drop").catch(ignoreGone);
    });
    session.send("Input.setInterceptDrags", { enabled: true }).catch(ignoreGone);
  }

  get dragging(): boolean {
    return this.#dragged !== undefined;
  }

  /** A mouse event is placed in the larger pixels of a scaled view, `inView`, but a drag in the page's own. */
  send(input: MouseInput, inView: { x: number; y: number }): Promise<unknown> {
    this.#last = input;
    if (this.#dragged) return input.buttons === 0 ? this.#drag("dragOver", "drop") : this.#drag("dragOver");
    const { x, y } = inView;
    const { action, button, buttons, clicks: clickCount, modifiers } = input;
    const params = { type: TYPES[action], x, y, button, buttons, clickCount, modifiers };
    return this.session.send("Input.dispatchMouseEvent", params);
  }

  cancelDrag(): Promise<unknown> {
    return this.#drag("dragCancel");
  }

  close(): void {
    this.#stop();
    this.cancelDrag().catch(ignoreGone);
    this.session.send("Input.setInterceptDrags", { enabled: false }).catch(ignoreGone);
  }

  async #drag(...types: Protocol.Input.DispatchDragEventRequest["type"][]): Promise<void> {
    const data = this.#dragged;
    if (!data || !this.#last) return;
    const { x, y, modifiers } = this.#last;
    if (types.includes("drop") || types.includes("dragCancel")) this.#dragged = undefined;
    await Promise.all(
      types.map((type) => this.session.send("Input.dispatchDragEvent", { type, x, y, modifiers, data })),
    );
  }
}
