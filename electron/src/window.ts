import { fileURLToPath } from "node:url";
import { BrowserWindow, screen } from "electron";
import { credentialsIn } from "../../src/contract/desktop-page.js";
import {
  type Placement,
  placementSchema,
  type ShellWindow,
  type WindowEvents,
} from "../../src/desktop/shell.js";
import { confine } from "./confine.js";
import { CREDENTIALS_MESSAGE } from "./ipc.js";
import { PLATFORM, takeShortcuts } from "./keys.js";

const PRELOAD = fileURLToPath(new URL("preload.cjs", import.meta.url));
const PLACED_MS = 100;

/** A frameless window on the controller's page, which draws the title bar. */
export function createWindow(url: string, placement: Placement, events: WindowEvents): BrowserWindow {
  const { origin, hash } = new URL(url);
  const window = new BrowserWindow({
    ...visibleBounds(placement),
    minWidth: 500,
    minHeight: 300,
    show: false,
    ...(PLATFORM === "mac" ? { titleBarStyle: "hiddenInset" } : { frame: false }),
    webPreferences: { preload: PRELOAD, contextIsolation: true, sandbox: true, nodeIntegration: false },
  });
  const contents = window.webContents;
  confine(contents, origin);
  takeShortcuts(contents, events.shortcut);
  contents.ipc.on(CREDENTIALS_MESSAGE, (event) => {
    const own = event.senderFrame === contents.mainFrame && event.senderFrame.origin === origin;
    event.returnValue = own ? credentialsIn(hash) : null;
  });
  // All state is the controller's, so a page that has crashed loses nothing.
  contents.on("render-process-gone", (_, { reason }) => reason === "crashed" && contents.reload());

  window.once("ready-to-show", () => {
    if (placement.maximized) window.maximize();
    window.show();
    followPlacement(window, events);
  });
  window.on("close", (event) => {
    event.preventDefault();
    void events.closing();
  });
  return window;
}

export function handleOf(window: BrowserWindow): ShellWindow {
  return {
    close() {
      if (!window.isDestroyed()) window.destroy();
    },
    control(action) {
      if (action === "minimize") window.minimize();
      else if (action === "fullscreen") window.setFullScreen(!window.isFullScreen());
      else if (window.isMaximized()) window.unmaximize();
      else window.maximize();
    },
  };
}

/** A window whose title bar was on a display that has gone is centred. */
function visibleBounds({ x, y, width, height }: Placement): Omit<Placement, "maximized"> {
  if (x === undefined || y === undefined) return { width, height };
  const area = screen.getDisplayMatching({ x, y, width, height }).workArea;
  const across = x + width > area.x && x < area.x + area.width;
  return across && y >= area.y && y < area.y + area.height ? { x, y, width, height } : { width, height };
}

function followPlacement(window: BrowserWindow, events: WindowEvents): void {
  // Told a moment later, since the events come in bursts, and some before the change is complete.
  const timer = setTimeout(() => {
    if (window.isDestroyed() || window.isMinimized()) return;
    const { data } = placementSchema.safeParse({
      ...window.getNormalBounds(),
      maximized: window.isMaximized(),
    });
    if (data) events.placed(data, window.isFullScreen());
  }, PLACED_MS);
  const changed = (): void => void timer.refresh();
  window.on("move", changed).on("resize", changed).on("maximize", changed).on("unmaximize", changed);
  window.on("enter-full-screen", changed).on("leave-full-screen", changed);
}
