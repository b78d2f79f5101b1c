import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { type DesktopOptions, readConfig } from "../../src/desktop/config.js";
import { safeName, saveDownload } from "../../src/desktop/download-file.js";
import { withEnvFiles } from "../../src/desktop/env-files.js";
import { Preferences } from "../../src/desktop/preferences.js";
import { readSettings } from "../../src/system/settings.js";
import { runCli } from "../support/cli.js";
import { tempDir } from "../support/temp.js";

function write(path: string, text: string) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

const configFor = (HOME: string, env = {}, kind = "app") =>
  readConfig({ shell: { kind } } as DesktopOptions, readSettings({ HOME, USERPROFILE: HOME, ...env }));

test("the environment wins, then .env and browserbase.env of the working, data and home directories", async () => {
  using dir = tempDir();
  const folders = ["cwd", "data", "home"].map((name) => dir.file(name));
  const files = folders.flatMap((folder) => [`${folder}/.env`, `${folder}/browserbase.env`]);
  // Each file sets its own variable, and those of all that come before it.
  for (const [at, file] of files.entries()) {
    const lines = ["GIVEN", ...files.keys()].slice(0, at + 2).map((name) => `BROWSERBASE_${name}="${at}"`);
    write(file, `\ufeff${lines.reverse().join("\r\n")}\n# A comment\nPSP_BROWSER_PATH=/another/program`);
  }
  expect(await withEnvFiles({ BROWSERBASE_GIVEN: "env" }, folders[0], folders.slice(1))).toEqual({
    env: {
      BROWSERBASE_GIVEN: "env",
      ...Object.fromEntries(files.map((_, at) => [`BROWSERBASE_${at}`, `${at}`])),
    },
  });
});

test("a file in the working directory cannot send the person's key elsewhere", async () => {
  using dir = tempDir();
  write(dir.file("cwd/.env"), "BROWSERBASE_BASE_URL=http://127.0.0.1:1");
  write(dir.file("home/.env"), "BROWSERBASE_API_KEY=mine");
  await expect(withEnvFiles({}, dir.file("cwd"), [dir.file("home")])).rejects.toMatchObject({
    code: "consent_required",
  });
});

test("a key chooses Browserbase, with the spec's defaults, and its live view in Electron", async () => {
  using home = tempDir();
  expect(await configFor(home.path)).toMatchObject({
    provider: "local",
    homeUrl: "",
    automationPort: undefined,
  });
  write(home.file(".psp/desktop/browserbase.env"), "BROWSERBASE_API_KEY=mine");
  expect(await configFor(home.path)).toMatchObject({
    ...{
      provider: "browserbase",
      homeUrl: "https://www.google.com",
      nativeView: false,
      acceleratedScroll: false,
    },
    browserbase: { verified: true, proxies: true, deferred: false, timeoutMs: 120_000, pollMs: 1500 },
  });
  expect(await configFor(home.path, {}, "electron")).toMatchObject({ nativeView: true });
});

test.for([
  [["--provider", "browserbase"], {}, "BROWSERBASE_API_KEY is not set"],
  [["--provider", "local", "--browser-url", "1"], {}, "do not go together"],
  [[], { PSP_BROWSER_PATH: "/no/such/browser" }, "browser_not_found"],
  [["--session", "nobody"], {}, "session_not_found"],
  [[], { BROWSERBASE_VERIFIED: "maybe" }, "true or false"],
  [[], { BROWSERBASE_AUTOMATION_SERVER: "1", BROWSERBASE_AUTOMATION_PORT: "70000" }, "0 to 65535"],
] as const)("psp desktop %j %j is refused", async ([args, env, words]) => {
  using home = tempDir();
  const { status, stdout } = await runCli(["desktop", "--json", "--no-window", ...args], {
    cwd: home.path,
    env: { HOME: home.path, USERPROFILE: home.path, BROWSERBASE_API_KEY: undefined, ...env },
  });
  expect(status).not.toBe(0);
  expect(stdout).toContain(words);
});

test("two desktops keep each other's bookmarks, and a damaged file is put aside", async () => {
  using home = tempDir();
  const config = await configFor(home.path);
  const file = home.file(".psp/desktop/preferences.json");
  const said: string[] = [];
  const load = () => Preferences.load(config, (text) => said.push(text));
  write(file, "{");
  const desktops = [await load(), await load()];
  expect([said.length, readFileSync(`${file}.damaged`, "utf8")]).toEqual([1, "{"]);
  for (const [at, one] of desktops.entries())
    await one.toggleBookmark({ url: `http://${at}.test/`, title: `${at}` });
  await desktops[0].changeSettings({ theme: "dark" });
  const next = await load();
  expect([next.bookmarks.map(({ title }) => title), next.settings.theme]).toEqual([["0", "1"], "dark"]);
});

test.for([
  ["../../.bashrc", "_.._.bashrc"],
  ["C:\\a\nb.txt", "C__a_b.txt"],
  ["photo\u202egnp.exe", "photo_gnp.exe"],
  ["NUL.txt", "_NUL.txt"],
  [" .. ", "download"],
  ["run.desktop", "run.desktop.download"],
  [`${"é".repeat(500)}.pdf`, `${"é".repeat(90)}.pdf`],
])("a download's name is made safe (%#)", ([suggested, safe]) => {
  expect(safeName(suggested)).toBe(safe);
});

test("a download replaces no file, and one that is cut short leaves none", async () => {
  using dir = tempDir();
  const { signal } = new AbortController();
  const save = (name: string, size: number) =>
    saveDownload(dir.path, name, { bytes: Readable.from([Buffer.from("abc")]), size, signal });
  await Promise.all([save("a.tar.gz", 3), save("a.tar.gz", 3)]);
  expect(readdirSync(dir.path).sort()).toEqual(["a (1).tar.gz", "a.tar.gz"]);
  await expect(save("b", 4)).rejects.toThrow("Only a part");
  expect(existsSync(dir.file("b"))).toBe(false);
});
