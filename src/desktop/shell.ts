import * as z from "zod";
import type { DesktopState } from "../contract/desktop.js";
import type { ShortcutAction } from "../contract/desktop-page.js";

/** Where a window is on the screen. The bounds are those that it has when it is not maximized. */
export const placementSchema = z.object({
  x: z.int().optional(),
  y: z.int().optional(),
  width: z.int().min(200).max(16_384),
  height: z.int().min(200).max(16_384),
  maximized: z.boolean(),
});
export type Placement = z.infer<typeof placementSchema>;

/** What shows the desktop's page: Electron, a browser's app window, or an ordinary tab. */
export interface Shell {
  readonly kind: DesktopState["shell"];
  /** `url` holds the token, so it belongs in no log and on no command line. */
  openWindow(url: string, placement: Placement, events: WindowEvents): Promise<ShellWindow>;
  /** With the system's program for that kind of file. */
  openFile(path: string): Promise<void>;
  showFile(path: string): Promise<void>;
}

export interface ShellWindow {
  /** Takes the window away. Its session has been saved and released by then, and it may be gone already. */
  close(): void | Promise<void>;
  /** For a frameless window. `maximize` and `fullscreen` toggle. */
  control?(action: "minimize" | "maximize" | "fullscreen"): void;
}

/** What a shell tells the desktop about one window. */
export interface WindowEvents {
  /** The person is closing it, or it has gone. Saves and releases, and then calls `close`. Never rejects. */
  closing(): Promise<void>;
  /** It was moved, resized, maximized or made full screen. */
  placed(placement: Placement, fullscreen: boolean): void;
  /** The shell took a shortcut's keys before the page could. */
  shortcut(action: ShortcutAction): void;
}
