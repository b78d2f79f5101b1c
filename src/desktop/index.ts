// What a shell needs: it implements `Shell` and calls `startDesktop`.

export type { DesktopOptions } from "./config.js";
export { type Desktop, startDesktop } from "./desktop.js";
export type { Placement, Shell, ShellWindow, WindowEvents } from "./shell.js";
export { problemOf } from "./window-state.js";
