import { join } from "node:path";
import type { Settings } from "../../system/settings.js";
import { type BrowserName, CATALOG } from "../catalog.js";
import type { DataFolder } from "./profile.js";

/** `linux` is under the configuration folder, `snap` under ~/snap, and the rest under application data. */
const CHROMIUM_FOLDERS = {
  chrome: { linux: "google-chrome", mac: "Google/Chrome", windows: "Google/Chrome", snap: undefined },
  chromium: { linux: "chromium", mac: "Chromium", windows: "Chromium", snap: "chromium/common/chromium" },
  edge: { linux: "microsoft-edge", mac: "Microsoft Edge", windows: "Microsoft/Edge", snap: undefined },
  brave: {
    linux: "BraveSoftware/Brave-Browser",
    mac: "BraveSoftware/Brave-Browser",
    windows: "BraveSoftware/Brave-Browser",
    snap: "brave/current/.config/BraveSoftware/Brave-Browser",
  },
};

/** Where a browser may keep its profiles on this system. The folders need not exist. */
export function dataFolders(name: BrowserName, { platform, env, userHome }: Settings): DataFolder[] {
  const mac = join(userHome, "Library/Application Support");
  const config = env.XDG_CONFIG_HOME || join(userHome, ".config");
  const flatpak = (path: string): DataFolder => ({
    path: join(userHome, ".var/app", CATALOG[name].flatpak, path),
    packaging: "flatpak",
  });
  const snap = (path: string): DataFolder => ({ path: join(userHome, "snap", path), packaging: "snap" });

  if (name === "firefox") {
    if (platform === "darwin") return [{ path: join(mac, "Firefox") }];
    if (platform === "win32")
      return [{ path: join(env.APPDATA || join(userHome, "AppData/Roaming"), "Mozilla/Firefox") }];
    return [
      { path: join(userHome, ".mozilla/firefox") },
      { path: join(config, "mozilla/firefox") },
      snap("firefox/common/.mozilla/firefox"),
      flatpak(".mozilla/firefox"),
      flatpak("config/mozilla/firefox"),
    ];
  }
  const folders = CHROMIUM_FOLDERS[name];
  if (platform === "darwin") return [{ path: join(mac, folders.mac) }];
  if (platform === "win32")
    return [
      { path: join(env.LOCALAPPDATA || join(userHome, "AppData/Local"), folders.windows, "User Data") },
    ];
  return [
    { path: join(env.CHROME_CONFIG_HOME || config, folders.linux) },
    ...(folders.snap ? [snap(folders.snap)] : []),
    flatpak(`config/${folders.linux}`),
  ];
}
