import type { ViewInput } from "../../src/contract/live-view.js";

const isMac: boolean = /^(Mac|iP)/.test(navigator.platform);

/** By the letter that the key has in shortcuts, which holds in every layout. */
const SHORTCUTS: Record<string, string> = {
  A: "selectAll",
  C: "copy",
  X: "cut",
  Z: "undo",
  "Shift+Z": "redo",
};

/** On macOS these belong to the system, so the remote browser has to be told what they mean. */
const MAC_MOVES: Record<string, string> = {
  "Meta+ArrowLeft": "moveToBeginningOfLine",
  "Meta+ArrowRight": "moveToEndOfLine",
  "Meta+ArrowUp": "moveToBeginningOfDocument",
  "Meta+ArrowDown": "moveToEndOfDocument",
  "Alt+ArrowLeft": "moveWordLeft",
  "Alt+ArrowRight": "moveWordRight",
  "Control+a": "moveToBeginningOfParagraph",
  "Control+e": "moveToEndOfParagraph",
  "Control+b": "moveBackward",
  "Control+f": "moveForward",
  "Control+p": "moveUp",
  "Control+n": "moveDown",
};
const MAC_EDITS: Record<string, string> = {
  "Meta+Backspace": "deleteToBeginningOfLine",
  "Alt+Backspace": "deleteWordBackward",
  "Alt+Delete": "deleteWordForward",
  "Control+d": "deleteForward",
  "Control+h": "deleteBackward",
  "Control+k": "deleteToEndOfParagraph",
};

export function modifiersOf({
  altKey,
  ctrlKey,
  metaKey,
  shiftKey,
}: MouseEvent | KeyboardEvent | TouchEvent): number {
  return Number(altKey) | (Number(ctrlKey) << 1) | (Number(metaKey) << 2) | (Number(shiftKey) << 3);
}

/** Whether Cmd on macOS, or Ctrl elsewhere, is held. AltGr arrives on Windows as Ctrl with Alt. */
export function hasCommandKey(event: KeyboardEvent): boolean {
  return (isMac ? event.metaKey : event.ctrlKey) && !event.altKey;
}

export function isPaste(event: KeyboardEvent): boolean {
  return (hasCommandKey(event) && event.keyCode === 86) || (event.shiftKey && event.key === "Insert");
}

/** An input method, a dead key or an on-screen keyboard has it, and its text arrives by other events. */
export function isComposed({ isComposing, keyCode, key }: KeyboardEvent): boolean {
  return isComposing || keyCode === 229 || key === "Dead" || key === "Unidentified";
}

export function keyInput(event: KeyboardEvent): ViewInput {
  const { key, code, keyCode, location, repeat } = event;
  const down = event.type === "keydown";
  const text = down ? textOf(event) : undefined;
  const command = down ? commandOf(event) : undefined;
  // The keys that chose a character are not also a shortcut, as they would be on another system.
  const modifiers = modifiersOf(event) & (text && key !== "Enter" ? 8 : 15);
  const commands = command ? [command] : undefined;
  return {
    type: "key",
    action: down ? "down" : "up",
    key,
    code,
    keyCode,
    location,
    repeat,
    modifiers,
    text,
    commands,
  };
}

function textOf(event: KeyboardEvent): string | undefined {
  const { key, ctrlKey, altKey, metaKey } = event;
  if (key === "Enter") return "\r";
  if ([...key].length !== 1 || metaKey) return undefined;
  const altGr = event.getModifierState("AltGraph") || (ctrlKey && altKey && !/[a-z\d]/i.test(key));
  return (isMac ? !ctrlKey : altGr || !(ctrlKey || altKey)) ? key : undefined;
}

function commandOf(event: KeyboardEvent): string | undefined {
  const { key, keyCode, shiftKey, ctrlKey, altKey, metaKey } = event;
  const letter = keyCode >= 65 && keyCode <= 90 && String.fromCharCode(keyCode);
  if (hasCommandKey(event) && letter) return SHORTCUTS[shiftKey ? `Shift+${letter}` : letter];
  if (!isMac) return undefined;
  const chord = [
    ctrlKey && "Control",
    altKey && "Alt",
    metaKey && "Meta",
    letter ? letter.toLowerCase() : key,
  ]
    .filter(Boolean)
    .join("+");
  const move = MAC_MOVES[chord];
  return move && shiftKey ? `${move}AndModifySelection` : (move ?? MAC_EDITS[chord]);
}
