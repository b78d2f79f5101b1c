import { type BaseWindow, Menu, shell } from "electron";
import { PspError } from "../../src/base/errors.js";
import type { Shell, WindowEvents } from "../../src/desktop/index.js";
import { buildMenu } from "./menu.js";
import { createWindow, handleOf } from "./window.js";

export function electronShell(): Shell {
  const eventsOf = new WeakMap<BaseWindow, WindowEvents>();
  Menu.setApplicationMenu(buildMenu((action, window) => window && eventsOf.get(window)?.shortcut(action)));
  return {
    kind: "electron",
    async openWindow(url, placement, events) {
      const window = createWindow(url, placement, events);
      eventsOf.set(window, events);
      await window.loadURL(new URL("/", url).href).catch((error: unknown) => {
        window.destroy();
        throw error;
      });
      return handleOf(window);
    },
    async openFile(path) {
      const reason = await shell.openPath(path);
      if (reason)
        throw new PspError("command_failed", `Could not open the file: ${reason}`, "Choose Show in folder.");
    },
    showFile: async (path) => shell.showItemInFolder(path),
  };
}
