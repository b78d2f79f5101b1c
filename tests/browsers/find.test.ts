import { expect, test } from "vitest";
import { findBrowser, installedBrowsers } from "../../src/browsers/find.js";
import { readSettings } from "../../src/system/settings.js";
import { tempDir } from "../support/temp.js";
import { fakeProgram } from "./fake.js";

// Every Windows location comes from the environment, so nothing of the real machine shows through.
const windows = (root: string, env = {}) =>
  readSettings(
    { USERPROFILE: root, PROGRAMFILES: `${root}/programs`, LOCALAPPDATA: `${root}/local`, ...env },
    "win32",
  );

test("finds browsers in their Windows folders, and names them when another is asked for", () => {
  using dir = tempDir();
  expect(() => findBrowser(windows(dir.path))).toThrow(/No other browser/);
  fakeProgram(dir.file("programs/Mozilla Firefox/firefox.exe"));
  expect(() => findBrowser(windows(dir.path))).toThrow(/Edge or Brave\. Installed here: firefox/);
  const edge = fakeProgram(dir.file("local/Microsoft/Edge/Application/msedge.exe"));
  expect(findBrowser(windows(dir.path))).toMatchObject({ name: "edge", executable: edge });
  expect(() => findBrowser(windows(dir.path), "brave")).toThrow(/Brave\. Installed here: edge, firefox/);
  expect(() => findBrowser(windows(dir.path), "constructor")).toThrow(
    expect.objectContaining({ code: "bad_usage" }),
  );
});

test("finds a macOS application and a Flatpak in the user's folders", () => {
  using dir = tempDir();
  const app = fakeProgram(dir.file("Applications/Brave Browser.app/Contents/MacOS/Brave Browser"));
  expect(findBrowser(readSettings({ HOME: dir.path }, "darwin"), "brave").executable).toBe(app);
  const flatpak = fakeProgram(dir.file(".local/share/flatpak/exports/bin/com.brave.Browser"));
  expect(findBrowser(readSettings({ HOME: dir.path, PSP_BROWSER_PATH: flatpak }, "linux"))).toMatchObject({
    name: "brave",
    sharedDir: dir.file(".var/app/com.brave.Browser/cache"),
  });
});

test("takes the newest Chrome for Testing", () => {
  using dir = tempDir();
  const [, newest] = ["99.0.1.1", "140.0.1.1"].map((version) =>
    fakeProgram(dir.file(`.psp/browsers/chrome/win64-${version}/chrome-win64/chrome.exe`)),
  );
  expect(installedBrowsers(windows(dir.path))).toMatchObject([{ name: "chrome", executable: newest }]);
});

test("PSP_BROWSER_PATH wins, unless it is another browser than the one named", () => {
  using dir = tempDir();
  const firefox = fakeProgram(dir.file("bin/firefox.exe"));
  fakeProgram(dir.file("bin/chrome.exe"));
  const chosen = fakeProgram(dir.file("own/chromium.exe"));
  const settings = (path: string) => windows(dir.path, { PATH: dir.file("bin"), PSP_BROWSER_PATH: path });
  expect(findBrowser(settings(chosen)).executable).toBe(chosen);
  expect(findBrowser(settings(chosen), "firefox").executable).toBe(firefox);
  expect(() => findBrowser(settings(dir.file("own")))).toThrow(/no program at/);
});
