import type { DesktopCommand } from "../contract/desktop.js";
import { InputQueue } from "../viewer/input.js";
import type { LiveTab } from "../viewer/tab.js";

type Pointer = Extract<DesktopCommand, { type: "pointer" }>;

const BUTTONS = ["left", "middle", "right", "back", "forward"] as const;

/** Accelerated scroll: gives one tab what the pointer does over Browserbase's own view of it. */
export class NativePointer {
  readonly #input: InputQueue;
  #size: Promise<{ width: number; height: number }> | undefined;

  constructor(readonly tab: LiveTab) {
    this.#input = new InputQueue(tab);
  }

  async send(pointer: Pointer): Promise<void> {
    const { action, x, y, deltaX = 0, deltaY = 0, button = 0, buttons = 0, clickCount = 0 } = pointer;
    this.#size ??= this.#measure();
    const { width, height } = await this.#size;
    const at = { x: x * width, y: y * height, modifiers: 0 };
    if (action === "wheel") return this.#input.push({ type: "wheel", ...at, deltaX, deltaY });
    const name = action === "move" && !(buttons & 1) ? "none" : (BUTTONS[button] ?? "none");
    this.#input.push({ type: "mouse", action, ...at, button: name, buttons, clicks: clickCount });
  }

  close(): void {
    this.#input.close();
  }

  async #measure(): Promise<{ width: number; height: number }> {
    const ask = { expression: "[innerWidth, innerHeight]", returnByValue: true };
    try {
      const [width, height] = (await this.tab.session.send("Runtime.evaluate", ask)).result.value;
      return { width: Number(width), height: Number(height) };
    } catch (error) {
      // A page that is being replaced does not answer, so the next event asks again.
      this.#size = undefined;
      throw error;
    }
  }
}
