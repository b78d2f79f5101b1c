import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { copyChromiumProfile, launchOnCopy } from "../../src/browsers/profiles/chromium-copy.js";
import { readLocalStorage } from "../../src/browsers/profiles/chromium-local-storage.js";
import { withDatabase } from "../../src/browsers/profiles/sqlite.js";
import { listenGateway } from "../../src/gateway/listen.js";
import { capture, type PSPSession, restore } from "../../src/index.js";
import { wantedBy } from "../../src/profiles/chromium-storage.js";
import { readSettings } from "../../src/system/settings.js";
import { cdpPerson, startBrowser, type TestBrowser } from "../support/browser.js";
import { LOCKED_KIND, startKindsSite } from "../support/kinds/index.js";
import { startLightBrowser } from "../support/light-browser.js";
import { openSocket } from "../support/socket.js";
import { tempDir } from "../support/temp.js";
import { waitFor } from "../support/wait.js";
import { copiesIn, filesUnder, fingerprint, installed, startCapture, writeTree } from "./support.js";

const NOT_ON_DISK = ["sessionStorage: one tab", "sessionStorage: second tab", LOCKED_KIND, "open tabs"];

const data = tempDir();
const profile = data.file("Default");
const target = { browser: installed.name, profile };
let site: Awaited<ReturnType<typeof startKindsSite>>;
let everyday: TestBrowser;

beforeAll(async () => {
  site = await startKindsSite();
  everyday = await startBrowser({ userDataDir: data.path });
  await site.plant(everyday.person);
});
afterAll(async () => {
  await everyday?.close();
  await site?.close();
  data[Symbol.dispose]();
});

async function missingAfterRestore(session: PSPSession) {
  await using fresh = await startLightBrowser();
  await restore(fresh.wsUrl, session, { tabs: "all" });
  return (await site.check(fresh.person)).missing;
}
const codes = (items: { code: string }[]) => items.map(({ code }) => code);

describe("an open profile", () => {
  test("is read live where the browser offers an endpoint, and --site keeps other sites' tabs out", async () => {
    const session = await capture(target, { sites: ["other.localhost"] });
    expect(session.source.captureMethod).toBe("cdp");
    expect(session.extensions?.tabs?.map(({ url }) => url)).toEqual([site.tabUrls.three]);
    expect(JSON.stringify([session, session.report]).match(/[\w.-]+\.localhost/g)).toSatisfy(
      (hosts: string[]) => hosts.every((host) => host === "other.localhost"),
    );
  });

  test("is read over one connection, since in consent mode each needs a click", async () => {
    const { port, pathname } = new URL(everyday.wsUrl);
    let connections = 0;
    const relay = createServer((socket) => {
      connections++;
      pipeline(socket, connect(Number(port), "127.0.0.1"), socket, () => {});
    });
    await once(relay.listen(0, "127.0.0.1"), "listening");
    writeFileSync(data.file("DevToolsActivePort"), `${(relay.address() as AddressInfo).port}\n${pathname}`);
    const session = await capture(target).finally(() => relay.close());
    writeFileSync(data.file("DevToolsActivePort"), `${port}\n${pathname}`);
    expect(connections).toBe(1);
    expect(await missingAfterRestore(session)).toEqual([LOCKED_KIND]);
  });

  test("is not mistaken for another profile of the same browser", async () => {
    writeTree(data.path, { "Profile 1/Preferences": {} });
    const other = { ...target, profile: data.file("Profile 1") };
    const session = await capture(other);
    expect(session.source.captureMethod).toBe("profile-copy");
    expect(session.cookies).toEqual([]);
    await expect(restore(other, session)).rejects.toMatchObject({ code: "profile_in_use" });
  });

  // Windows locks an open profile's cookies, which has a test of its own.
  test.runIf(process.platform !== "win32")(
    "gives 39 kinds through a copy when its endpoint is stale",
    async () => {
      // The browser writes its cookies every half minute, or after 512 changes.
      const socket = await openSocket(everyday.wsUrl);
      const filler = (_: unknown, n: number) => ({
        name: `n${n}`,
        value: "1",
        domain: `filler${n % 8}.localhost`,
      });
      await socket.send("Storage.setCookies", { cookies: Array.from({ length: 520 }, filler) });
      await socket.close();
      await waitFor(
        "the browser to write its files",
        () => {
          const keys = [...readLocalStorage(profile).keys()];
          return keys.length === 6 && readFileSync(join(profile, "Cookies")).includes("widget.localhost");
        },
        60_000,
      );
      writeFileSync(data.file("DevToolsActivePort"), `${site.port}\n/devtools/browser/gone`);

      const session = await capture(target);
      expect(session.source.captureMethod).toBe("profile-copy");
      expect(codes(session.report.notices)).toEqual(["profile_may_lag"]);
      expect(await missingAfterRestore(session)).toEqual(NOT_ON_DISK);
      await expect(restore(target, session)).rejects.toMatchObject({
        code: "consent_required",
        fix: expect.stringContaining("://inspect/#remote-debugging"),
      });
    },
  );
});

describe("a closed profile", () => {
  beforeAll(async () => {
    await everyday.close();
    const preferences = JSON.parse(readFileSync(join(profile, "Preferences"), "utf8"));
    // Settings that would contact a site, or hide storage, if the copy had them.
    preferences.session = { restore_on_startup: 4, startup_urls: [site.tabUrls.one] };
    preferences.profile.default_content_setting_values = { cookies: 2 };
    preferences.profile.content_settings.exceptions.media_stream_camera = {
      [`${site.origins.sso},*`]: { setting: 1 },
    };
    preferences.intl = { selected_languages: "de-CH,de" };
    writeTree(profile, {
      Preferences: preferences,
      "IndexedDB/chrome-extension_abc_0.indexeddb.leveldb/000003.log": "vault",
    });
  });

  test("gives 39 kinds, reports the rest, contacts no site and is left unchanged", async () => {
    using scratch = tempDir();
    const before = fingerprint(data.path);
    site.requests.length = 0;
    const run = startCapture(data.path, scratch.path);
    const { status, all, json } = await run.done;
    expect(status, all).toBe(0);
    expect(site.requests).toEqual([]);
    expect(fingerprint(data.path)).toEqual(before);
    expect(copiesIn(scratch.path)).toEqual([]);
    expect(all).not.toContain(site.marker);
    expect(codes(json().report.losses)).toEqual(["key_not_extractable", "not_captured"]);
    expect(json().report.notices).toEqual([]);

    const session = run.session();
    expect(session.browserContext).toMatchObject({
      userAgent: expect.stringContaining(" Chrome/"),
      locale: "de-CH",
    });
    expect(session.browserContext.permissions).toEqual({ [site.origins.sso]: { camera: "granted" } });
    expect(session.browserContext.colorScheme).toBeUndefined();
    expect(session.extensions).toMatchObject({ placeholders: ["viewport"], coverage: { tabs: false } });
    expect(await missingAfterRestore(session)).toEqual(NOT_ON_DISK);
  });

  test("with --site gives nothing of any other site", async () => {
    const session = await capture(target, { sites: ["other.localhost"] });
    expect(session.origins.map(({ origin }) => origin)).toEqual([site.origins.other]);
    expect(new Set(JSON.stringify([session, session.report]).match(/[\w.-]+\.localhost/g))).toEqual(
      new Set(["other.localhost"]),
    );
  });

  test("is copied without passwords, tabs, extensions or other sites' databases, and opened with no network", async () => {
    expect(existsSync(join(profile, "Login Data"))).toBe(true);
    await using narrow = await copyChromiumProfile(
      installed,
      profile,
      wantedBy({ sites: ["other.localhost"] }),
      undefined,
    );
    expect(filesUnder(narrow.path).join("\n")).not.toMatch(/indexeddb\.|CacheStorage\/\w/);
    await using copy = await copyChromiumProfile(installed, profile, wantedBy({}), undefined);
    expect(filesUnder(copy.path).join("\n")).toMatch(/app\.kinds\.localhost/);
    expect(filesUnder(copy.path).join("\n")).not.toMatch(
      /Login Data|Web Data|History|Default\/Sessions|extension/i,
    );

    let connections = 0;
    const server = createServer((socket) => {
      connections++;
      socket.destroy();
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    await using browser = await launchOnCopy(
      installed,
      copy,
      { passwordStore: "basic" },
      readSettings(process.env),
    );
    const person = cdpPerson((await listenGateway({ browser })).cdpUrl);
    for (const host of ["127.0.0.1", "app.localhost"]) {
      const opened = person.open(`http://${host}:${(server.address() as AddressInfo).port}/`);
      await expect(opened).rejects.toThrow("ERR_NAME_NOT_RESOLVED");
    }
    await person.disconnect();
    server.close();
    expect(connections).toBe(0);
  });

  // Windows has neither modes nor a way to send a child Ctrl-C.
  test.runIf(process.platform !== "win32").each(["SIGINT", "SIGKILL"] as const)(
    "has a copy of mode 0700, which is gone after %s",
    async (signal) => {
      using scratch = tempDir();
      const run = startCapture(profile, scratch.path);
      const copy = await waitFor("the copy's browser", () =>
        copiesIn(scratch.path).find((name) => readdirSync(scratch.file(name)).includes("SingletonLock")),
      );
      expect(statSync(scratch.file(copy)).mode & 0o777).toBe(0o700);
      run.child.kill(signal);
      expect((await run.done).status).toBe(signal === "SIGINT" ? 130 : null);
      if (signal === "SIGKILL") await waitFor("the copy to go", () => copiesIn(scratch.path).length === 0);
      expect(copiesIn(scratch.path)).toEqual([]);
      expect(existsSync(run.file)).toBe(false);
    },
  );

  test.each([
    ["v20", /1 cookie \(of app\.kinds\.localhost\) with App-Bound Encryption/],
    ["v10", /could not decrypt \d+ cookies?/],
  ])("fails and explains the ways out when one %s cookie cannot be decrypted", async (scheme, message) => {
    using scratch = tempDir();
    const file = ["Network/Cookies", "Cookies"].map((name) => join(profile, name)).find(existsSync)!;
    const sealed = Buffer.from(scheme + "x".repeat(48)).toString("hex");
    await withDatabase(file, (query) =>
      query(`UPDATE cookies SET encrypted_value = x'${sealed}' WHERE name = 'strict'`),
    );
    const run = startCapture(profile, scratch.path);
    const { status, json } = await run.done;
    expect(status).toBe(1);
    expect(json().error).toMatchObject({
      code: "cookies_undecryptable",
      message: expect.stringMatching(message),
      fix: expect.stringMatching(/consent mode.*psp login/),
    });
    expect(existsSync(run.file)).toBe(false);
    expect(copiesIn(scratch.path)).toEqual([]);
  });

  test("still gives the sites whose cookies are whole, and reports damaged localStorage", async () => {
    const folder = join(profile, "Local Storage/leveldb");
    rmSync(join(folder, filesUnder(folder).find((name) => name.startsWith("MANIFEST"))!));
    const session = await capture(target, { sites: ["worker.localhost"] });
    expect(session.serviceWorkers).toHaveLength(1);
    expect(codes(session.report.losses)).toEqual(["storage_unreadable", "not_captured"]);
  });
});
