import type { ViewInput } from "../../src/contract/live-view.js";
import { isComposed, isPaste, keyInput } from "./keys.js";

export interface KeyboardCallbacks {
  send(input: ViewInput): void;
  paste(text: string, html?: string): void;
  isShortcut(event: KeyboardEvent): boolean;
}

/** Forwards what is typed into `field`, an unseen text area, without which no input method would work. */
export function forwardKeyboard(
  field: HTMLTextAreaElement,
  callbacks: KeyboardCallbacks,
  signal: AbortSignal,
): void {
  const { send } = callbacks;
  const on = <Name extends keyof HTMLElementEventMap>(
    name: Name,
    listener: (event: HTMLElementEventMap[Name]) => void,
  ): void => field.addEventListener(name, listener, { signal });
  const held = new Set<string>();

  on("keydown", (event) => {
    if (isComposed(event)) return;
    const taken = callbacks.isShortcut(event);
    // Only the local browser's own paste can read the clipboard without asking.
    if (!taken && isPaste(event)) return;
    event.preventDefault();
    event.stopPropagation();
    if (taken) return;
    held.add(event.code);
    send(keyInput(event));
  });
  on("keyup", (event) => {
    if (held.delete(event.code)) send(keyInput(event));
  });
  on("paste", (event) => {
    event.preventDefault();
    const data = event.clipboardData;
    if (data) callbacks.paste(data.getData("text/plain"), data.getData("text/html"));
  });

  on("compositionupdate", ({ data }) => send({ type: "compose", text: data }));
  on("compositionend", ({ data }) => {
    send({ type: data ? "text" : "compose", text: data });
    field.value = "";
  });
  on("beforeinput", (event) => {
    if (event.isComposing || /Composition/.test(event.inputType)) return;
    event.preventDefault();
    const press = (key: string, keyCode: number, text?: string): void => {
      const base = {
        type: "key",
        key,
        code: key,
        keyCode,
        location: 0,
        repeat: false,
        modifiers: 0,
      } as const;
      send({ ...base, action: "down", text });
      send({ ...base, action: "up" });
    };
    if (event.inputType === "deleteContentBackward") press("Backspace", 8);
    else if (event.inputType === "insertLineBreak") press("Enter", 13, "\r");
    else if (event.data) send({ type: "text", text: event.data });
  });
}
