/** In order of preference, for when no browser is named. */
export const BROWSER_NAMES = ["chrome", "chromium", "edge", "brave", "firefox"] as const;

export type BrowserName = (typeof BROWSER_NAMES)[number];
export type BrowserFamily = "chromium" | "firefox";

export interface CatalogEntry {
  readonly title: string;
  readonly family: BrowserFamily;
  /** Names to look for on PATH. */
  readonly commands: readonly string[];
  /** Where Linux packages put the program. */
  readonly linux: readonly string[];
  readonly snap?: string;
  readonly flatpak: string;
  /** Under an Applications folder. */
  readonly mac: string;
  /** Under Program Files or the user's local application data. */
  readonly windows: string;
}

export const CATALOG: Readonly<Record<BrowserName, CatalogEntry>> = {
  chrome: {
    title: "Google Chrome",
    family: "chromium",
    commands: ["google-chrome-stable", "google-chrome", "chrome"],
    linux: ["/opt/google/chrome/chrome"],
    flatpak: "com.google.Chrome",
    mac: "Google Chrome.app/Contents/MacOS/Google Chrome",
    windows: "Google/Chrome/Application/chrome.exe",
  },
  chromium: {
    title: "Chromium",
    family: "chromium",
    commands: ["chromium", "chromium-browser"],
    linux: ["/usr/bin/chromium", "/usr/bin/chromium-browser"],
    snap: "chromium",
    flatpak: "org.chromium.Chromium",
    mac: "Chromium.app/Contents/MacOS/Chromium",
    windows: "Chromium/Application/chrome.exe",
  },
  edge: {
    title: "Microsoft Edge",
    family: "chromium",
    commands: ["microsoft-edge-stable", "microsoft-edge", "msedge"],
    linux: ["/opt/microsoft/msedge/msedge"],
    flatpak: "com.microsoft.Edge",
    mac: "Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
    windows: "Microsoft/Edge/Application/msedge.exe",
  },
  brave: {
    title: "Brave",
    family: "chromium",
    commands: ["brave-browser", "brave-browser-stable", "brave"],
    linux: ["/opt/brave.com/brave/brave-browser"],
    snap: "brave",
    flatpak: "com.brave.Browser",
    mac: "Brave Browser.app/Contents/MacOS/Brave Browser",
    windows: "BraveSoftware/Brave-Browser/Application/brave.exe",
  },
  firefox: {
    title: "Firefox",
    family: "firefox",
    commands: ["firefox", "firefox-esr"],
    linux: ["/usr/bin/firefox", "/usr/bin/firefox-esr", "/opt/firefox/firefox"],
    snap: "firefox",
    flatpak: "org.mozilla.firefox",
    mac: "Firefox.app/Contents/MacOS/firefox",
    windows: "Mozilla Firefox/firefox.exe",
  },
};

export function isBrowserName(name: string): name is BrowserName {
  return Object.hasOwn(CATALOG, name);
}
