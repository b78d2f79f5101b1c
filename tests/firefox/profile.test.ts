import { createHash } from "node:crypto";
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { readSessionStore } from "../../src/browsers/profiles/firefox-files.js";
import { unpackMozLz4 } from "../../src/browsers/profiles/firefox-mozlz4.js";
import { capture, restore } from "../../src/index.js";
import {
  captureFirefoxProfile,
  type FirefoxProfile,
  openFirefoxProfile,
} from "../../src/profiles/firefox.js";
import { readSettings } from "../../src/system/settings.js";
import type { CaptureOptions } from "../../src/transfer/capture-session.js";
import { startBrowser, type TestBrowser } from "../support/browser.js";
import { startCli } from "../support/cli.js";
import { LOCKED_KIND, startKindsSite } from "../support/kinds/index.js";
import { startLightBrowser } from "../support/light-browser.js";
import { tempDir } from "../support/temp.js";
import { waitFor } from "../support/wait.js";
import { inWork } from "./raw.js";

const dir = tempDir();
const path = dir.file("profile");
const copies = dir.file("copies");
const host = { settings: readSettings(process.env) };
let site: Awaited<ReturnType<typeof startKindsSite>>;
let firefox: TestBrowser;

beforeAll(async () => {
  site = await startKindsSite();
  const prefs = { "browser.sessionstore.interval": 500, "intl.accept_languages": "de-CH, de" };
  firefox = await startBrowser({ name: "firefox", userDataDir: path, prefs });
  const atWork =
    'document.cookie = "brief=at-work"; document.cookie = "long=at-work; max-age=9999"; localStorage.at = "at-work"';
  await inWork(firefox, `${site.origins.app}/blank`, atWork);
  await site.plant(firefox.person);
  await firefox.person.disconnect();
  mkdirSync(copies);
});
afterAll(async () => {
  await Promise.all([firefox.close(), site.close()]);
  dir[Symbol.dispose]();
});

/** Also checks that the site heard nothing and that no copy is left. */
async function captureProfile(profile: Partial<FirefoxProfile>, options: CaptureOptions = {}) {
  for (const name of ["TMPDIR", "TEMP"]) vi.stubEnv(name, copies);
  site.requests.length = 0;
  try {
    return await captureFirefoxProfile({ path, name: "Daily", open: false, ...profile }, options, host);
  } finally {
    vi.unstubAllEnvs();
    expect(site.requests).toEqual([]);
    expect(readdirSync(copies)).toEqual([]);
  }
}

function fingerprint(folder: string) {
  return (readdirSync(folder, { recursive: true }) as string[]).sort().map((name) => {
    const found = lstatSync(join(folder, name));
    const bytes = found.isFile() ? readFileSync(join(folder, name)) : "";
    return [name, found.mtimeMs, createHash("sha256").update(bytes).digest("hex")];
  });
}

describe("an open profile", () => {
  const open = { path, name: "Daily", open: true };

  test("is read live when its Firefox offers BiDi", async () => {
    const session = await captureProfile(open, { sites: ["other.localhost"] });
    expect(session.source).toEqual({ type: "firefox", captureMethod: "api", profileName: "Daily" });
    expect(session.report.moved).toMatchObject({ localStorage: 1, tabs: 1 });
    await (await openFirefoxProfile(open, {})).close();
  });

  test("without BiDi, cannot be restored into, and the error says how to start Firefox", async () => {
    renameSync(join(path, "WebDriverBiDiServer.json"), dir.file("endpoint.json"));
    await expect(openFirefoxProfile(open, {})).rejects.toMatchObject({
      code: "browser_unreachable",
      fix: expect.stringContaining(`firefox --profile "${path}" --remote-debugging-port`),
    });
  });

  test("without BiDi, gives 39 kinds from a copy, tabs and session cookies included", async () => {
    await waitFor("Firefox to save its tabs", async () => {
      const saved = JSON.stringify(await readSessionStore(path, true));
      return ["-tab-one", "-tab-two", "/tab/three"].every((text) => saved?.includes(text));
    });
    // This is the last thing that was planted, and Firefox writes it some seconds later.
    const last = join(path, "storage/default", `http+++other.localhost+${site.port}`, "ls/data.sqlite");
    await waitFor(
      "Firefox to save its storage",
      () => readFileSync(last).includes(site.marker) && !existsSync(`${last}-journal`),
    );
    const session = await captureProfile(open);
    expect(session.report.notices.map(({ code }) => code)).toContain("profile_may_lag");
    await using chromium = await startLightBrowser();
    await restore(chromium.httpUrl, session, { tabs: "all" });
    // Firefox itself keeps none of the first three in a profile.
    expect((await site.check(chromium.person)).missing).toEqual([
      "cookie: nameless",
      "cookie: priority",
      "localStorage: lone surrogates",
      LOCKED_KIND,
    ]);
  });
});

describe("a closed profile", () => {
  beforeAll(async () => {
    await firefox.close();
    writeFileSync(join(path, "logins.json"), "{}");
  });

  test("is read from a private copy with no passwords, and stays byte for byte as it was", async () => {
    const before = fingerprint(path);
    let copied: string[] = [];
    const onProgress = ({ step }: { step: string }) => {
      if (!step.startsWith("Starting")) return;
      const copy = join(copies, readdirSync(copies)[0]!);
      if (process.platform !== "win32") expect(statSync(copy).mode & 0o777).toBe(0o700);
      copied = readdirSync(copy).filter((name) => !name.endsWith("-wal"));
    };
    const session = await captureProfile({}, { onProgress });

    expect(fingerprint(path)).toEqual(before);
    expect(copied).toEqual([
      "containers.json",
      "cookies.sqlite",
      "permissions.sqlite",
      "storage",
      "storage.sqlite",
    ]);
    expect(session.source).toEqual({ type: "firefox", captureMethod: "profile-copy", profileName: "Daily" });
    expect(session.report.moved).toMatchObject({
      cookies: 16,
      origins: 7,
      localStorage: 11,
      databases: 3,
      serviceWorkers: 1,
    });
    expect(session.report.losses).toMatchObject([{ code: "key_not_extractable" }]);
    expect(session.cookies.find(({ name }) => name === "partitioned")?.partitionKey).toBe(
      "http://kinds.localhost",
    );
    expect(session.extensions?.placeholders).toEqual(["viewport"]);
    expect(session.browserContext.locale).toBe("de-CH");
    expect(JSON.stringify(session)).not.toContain("at-work");
    expect(session.report.notices).toContainEqual({
      code: "other_contexts",
      message: expect.stringContaining('"Work"'),
    });
  });

  test("gives a chosen container and nothing else", async () => {
    const session = await capture({ browser: "firefox", profile: `${path}#Work` });
    expect(session.cookies.map(({ name, value }) => `${name}=${value}`)).toEqual([
      "long=at-work",
      "brief=at-work",
    ]);
    expect(session.origins).toEqual([
      { origin: site.origins.app, localStorage: [{ key: "at", value: "at-work" }] },
    ]);
    expect(JSON.stringify(session)).not.toContain(site.marker);
  });

  test("leaves no copy after Ctrl-C", async () => {
    const args = ["capture", "--browser", "firefox", "--profile", path, "--output", dir.file("out.json")];
    const run = startCli(args, { env: { TMPDIR: copies, TEMP: copies } });
    await waitFor("Firefox to open the copy", () =>
      readdirSync(copies).some((name) => existsSync(join(copies, name, "WebDriverBiDiServer.json"))),
    );
    run.child.kill("SIGINT");
    expect((await run.done).status).not.toBe(0);
    expect(readdirSync(copies)).toEqual([]);
    expect(existsSync(dir.file("out.json"))).toBe(false);
  });

  test("with a session store that is cut short, reports its session cookies, and holds no other site than the one named", async () => {
    const store = readFileSync(join(path, "sessionstore.jsonlz4"));
    expect(() => unpackMozLz4(store.subarray(0, -9))).toThrow(RangeError);
    writeFileSync(join(path, "sessionstore.jsonlz4"), store.subarray(0, -9));
    rmSync(join(path, "sessionstore-backups"), { recursive: true });
    const session = await captureProfile({}, { sites: ["other.localhost"] });
    expect(session.report.losses).toMatchObject([
      { code: "not_captured", subject: expect.stringContaining("session cookies") },
    ]);
    expect(session.extensions?.coverage?.cookies).toBe(false);
    expect([...new Set(JSON.stringify(session).match(/[\w.-]+\.localhost/g))]).toEqual(["other.localhost"]);
  });

  test("is refused when a newer Firefox has used it", async () => {
    const newer = dir.file("newer");
    mkdirSync(newer);
    writeFileSync(join(newer, "compatibility.ini"), "[Compatibility]\nLastVersion=9999.0_1/1\n");
    await expect(captureProfile({ path: newer })).rejects.toMatchObject({
      code: "profile_unreadable",
      fix: expect.stringContaining("PSP_BROWSER_PATH"),
    });
  });

  test("fails, and does not look logged out, when its cookie database is damaged", async () => {
    writeFileSync(join(path, "cookies.sqlite"), "not a database".repeat(100));
    await expect(captureProfile({}, { sites: ["none.localhost"] })).rejects.toMatchObject({
      code: "profile_unreadable",
    });
  });
});
