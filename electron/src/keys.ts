import type { WebContents } from "electron";
import { type Platform, type ShortcutAction, shortcutFor } from "../../src/contract/desktop-page.js";

export const PLATFORM: Platform =
  process.platform === "darwin" ? "mac" : process.platform === "win32" ? "windows" : "linux";

/** Takes shortcuts before any frame has them, since the page cannot hear keys in Browserbase's live view. */
export function takeShortcuts(contents: WebContents, act: (action: ShortcutAction) => void): void {
  contents.on("before-input-event", (event, { type, key, code, control, meta, alt, shift, isAutoRepeat }) => {
    const press = { key, code, ctrlKey: control, metaKey: meta, altKey: alt, shiftKey: shift };
    const action = type === "keyDown" && shortcutFor(press, PLATFORM);
    // On macOS, Cmd and an arrow may be meant for a field's caret, which only the page knows.
    if (!action || (key.startsWith("Arrow") && !alt)) return;
    event.preventDefault();
    // Each new window is a new browser, which may be paid for.
    if (!(isAutoRepeat && action === "newWindow")) act(action);
  });
}
