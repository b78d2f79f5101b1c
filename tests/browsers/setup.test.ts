import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { relative, sep } from "node:path";
import { crc32 } from "node:zlib";
import { Browser, computeExecutablePath } from "@puppeteer/browsers";
import { expect, onTestFinished, test, vi } from "vitest";
import { ensureBrowser } from "../../scripts/setup/browser.mjs";
import { ensureGitea } from "../../scripts/setup/gitea.mjs";
import { ensurePrograms } from "../../scripts/setup/programs.mjs";
import { ensureHeadlessShell, findHeadlessShell } from "../../scripts/setup/shell.mjs";
import { chromeForTesting } from "../../src/browsers/find.js";
import { readSettings } from "../../src/system/settings.js";
import { tempDir } from "../support/temp.js";

const buildId = "140.0.1.1";

/** A zip archive that holds one executable file, uncompressed. */
function zipOf(path: string, text: string) {
  const [name, data] = [Buffer.from(path), Buffer.from(text)];
  const words = (...values: number[]) => Buffer.from(Uint32Array.from(values).buffer);
  const entry = Buffer.concat([
    Buffer.from([10, 0]),
    words(0, 0, crc32(data), data.length, data.length, name.length),
  ]);
  const local = Buffer.concat([words(0x04034b50), entry, name, data]);
  const madeOnUnix = Buffer.from([10, 3]);
  const central = Buffer.concat([
    words(0x02014b50),
    madeOnUnix,
    entry,
    Buffer.alloc(6),
    words(0o100755 << 16, 0),
    name,
  ]);
  return Buffer.concat([
    local,
    central,
    words(0x06054b50, 0, 0x10001, central.length, local.length),
    Buffer.alloc(2),
  ]);
}

async function startMirror(archive?: Buffer) {
  const server = createServer((_, response) => response.writeHead(archive ? 200 : 404).end(archive));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, buildId };
}

function messages() {
  const said = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => said.mockRestore());
  return said;
}

const bareMachine = (home: string) => ({
  settings: readSettings({ PSP_HOME: home }),
  hasBrowser: () => false,
  pathOf: () => undefined,
  hasProgram: (command: string) => command !== "chromedriver",
});
const withoutRoot = {
  name: "dnf",
  install: () => false,
  commandFor: (names: string[]) => `get ${names.join(" ")}`,
};

test("with no right to install a package, set-up downloads a Chrome that PSP then finds", async () => {
  messages();
  using dir = tempDir();
  const cacheDir = dir.file("browsers");
  const expected = computeExecutablePath({ browser: Browser.CHROME, buildId, cacheDir });
  const inArchive = relative(cacheDir, expected).split(sep).slice(2).join("/");
  const machine = bareMachine(dir.path);
  await ensureBrowser(machine, withoutRoot, await startMirror(zipOf(inArchive, "#!/bin/sh\n")));
  expect(chromeForTesting(machine.settings)).toEqual([expected]);
});

test("it downloads the headless shell in the same way", async () => {
  messages();
  using dir = tempDir();
  const cacheDir = dir.file("browsers");
  const expected = computeExecutablePath({ browser: Browser.CHROMEHEADLESSSHELL, buildId, cacheDir });
  const inArchive = relative(cacheDir, expected).split(sep).slice(2).join("/");
  const machine = bareMachine(dir.path);
  await ensureHeadlessShell(machine, withoutRoot, await startMirror(zipOf(inArchive, "#!/bin/sh\n")));
  expect(await findHeadlessShell(machine)).toBe(expected);
});

test("set-up names what to install when it cannot", async () => {
  const said = messages();
  using dir = tempDir();
  const machine = bareMachine(dir.path);
  await expect(ensureBrowser(machine, withoutRoot, await startMirror())).rejects.toThrow(
    /404.*\(get chromium\)/s,
  );
  ensurePrograms(machine, withoutRoot);
  expect(said).toHaveBeenLastCalledWith(expect.stringContaining("get firefox chromedriver"));
});

test("without micromamba, set-up says how to get Gitea", () => {
  const said = messages();
  ensureGitea({ settings: { platform: "linux" }, pathOf: () => undefined, hasProgram: () => false });
  expect(said).toHaveBeenLastCalledWith(expect.stringMatching(/Install micromamba .* or put `gitea`/));
});
