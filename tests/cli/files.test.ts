import { readFileSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { writeSession } from "../../src/index.js";
import { runCli } from "../support/cli.js";
import { area, cookie, database, entries, KEY, sessionOf } from "../support/sessions.js";
import { deadAddress } from "../support/targets.js";
import { tempDir } from "../support/temp.js";

const ORIGIN = "https://app.example";
const NOBODY = await deadAddress();

function sample(suffix = "", extra = {}) {
  return sessionOf({
    cookies: [cookie({ value: `SECRET-cookie${suffix}`, httpOnly: true })],
    areas: [
      area(ORIGIN, {
        localStorage: entries({ "token\x1b[2J": "SECRET-local", ...extra }),
        indexedDB: [database(ORIGIN, { "SECRET-key": `SECRET-record${suffix}` })],
      }),
    ],
    tabs: [{ url: `${ORIGIN}/inbox?code=SECRET-url`, sessionStorage: [] }],
  });
}

describe("inspect and diff", () => {
  test("inspect names everything, and shows values only with --reveal", async () => {
    using dir = tempDir();
    const file = dir.file("a.psp.json");
    await writeSession(file, sample());
    const [text, json, revealed] = await Promise.all(
      [[], ["--json"], ["--reveal"]].map((flags) => runCli(["inspect", file, ...flags])),
    );
    expect(text.stdout).toMatch(/cookie +sid +\*\*\* \(13 characters\) +HttpOnly/);
    expect(text.stdout).toContain("token\\u001b[2J");
    expect(json.json().counts).toMatchObject({ cookies: 1, localStorage: 1, records: 1, tabs: 1 });
    expect(text.all + json.all).not.toContain("SECRET");
    expect(revealed.stdout.match(/SECRET-\w+/g)).toEqual([
      "SECRET-cookie",
      "SECRET-local",
      "SECRET-key",
      "SECRET-record",
      "SECRET-url",
    ]);
  });

  test("diff names what changed, and shows values only with --reveal", async () => {
    using dir = tempDir();
    const [a, b] = [dir.file("a.psp.json"), dir.file("b.psp.enc")];
    await writeSession(a, sample("", { gone: "SECRET" }));
    await writeSession(b, sample("-new", { added: "SECRET" }), { key: KEY });
    const diff = (...args: string[]) => runCli(["diff", ...args], { env: { PSP_ENCRYPTION_KEY: KEY } });
    expect((await diff(a, b)).stdout.split("\n").slice(0, 4)).toEqual([
      '~ cookie "sid" on app.localhost: value',
      `+ localStorage "added" of ${ORIGIN}`,
      `~ record "db/items" of ${ORIGIN}: value`,
      `- localStorage "gone" of ${ORIGIN}`,
    ]);
    expect((await diff(a, b, "--json")).all).not.toContain("SECRET");
    expect((await diff(a, b, "--reveal")).stdout).toContain("SECRET-cookie-new");
    expect((await diff(a, a, "--json")).json()).toEqual({ same: true, changes: [] });
  });

  test("diff says once which of its inputs is at fault", async () => {
    using dir = tempDir();
    const [good, sealed, missing] = [dir.file("a.psp.json"), dir.file("b.psp.enc"), dir.file("c.psp.json")];
    await writeSession(good, sample("", {}));
    await writeSession(sealed, sample("", {}), { key: KEY });
    for (const bad of [sealed, missing]) {
      const { error } = (await runCli(["diff", good, bad, "--json"])).json();
      expect(error.message.split(bad)).toHaveLength(2);
    }
  });
});

describe("bad input gets a code, a cause and a fix", () => {
  const otherKey = Buffer.alloc(32, 1).toString("base64");
  test.each([
    ["a wrong key", "enc", (text: string) => text, otherKey, "wrong_key"],
    ["a key of the wrong size", "enc", (text: string) => text, "c2hvcnQ=", "invalid_key"],
    ["no key", "enc", (text: string) => text, undefined, "key_required"],
    [
      "a tampered sealed file",
      "enc",
      (text: string) => text.replace('"ciphertext": "', "$&AAAA"),
      KEY,
      "sealed_file_damaged",
    ],
    ["a cut sealed file", "enc", (text: string) => text.slice(0, -200), KEY, "invalid_session"],
    [
      "an edited file",
      "json",
      (text: string) => text.replace("SECRET-cookie", "SECRET-edited"),
      KEY,
      "checksum_mismatch",
    ],
    [
      "a cut file",
      "json",
      (text: string) => text.slice(0, text.indexOf("SECRET") + 9),
      KEY,
      "invalid_session",
    ],
    [
      "broken JSON beside a secret",
      "json",
      (text: string) => text.replace('"SECRET-cookie"', "SECRET-cookie"),
      KEY,
      "invalid_session",
    ],
    [
      "a newer major version",
      "json",
      (text: string) => text.replace('"2.0.0"', '"3.0.0"'),
      KEY,
      "unsupported_version",
    ],
    [
      "an expired session",
      "json",
      (text: string) => text.replace('"created"', '"expires": "2020-01-01T00:00:00Z", $&'),
      KEY,
      "session_expired",
    ],
  ])("%s", async (_name, extension, change, key, code) => {
    using dir = tempDir();
    const file = dir.file(`a.psp.${extension}`);
    await writeSession(file, sample(), extension === "enc" ? { key: KEY } : {});
    writeFileSync(file, change(readFileSync(file, "utf8")));
    const result = await runCli(["restore", "--session", file, "--browser-url", NOBODY, "--json"], {
      env: { PSP_ENCRYPTION_KEY: key },
    });
    expect([result.status, result.json().error.code]).toEqual([2, code]);
    expect(result.stderr).toMatch(/^Error: .+\nFix: .+\n$/);
    expect(result.all).not.toContain("SECRET");
  });

  test("a file edited on purpose, or saved by PowerShell, can be read", async () => {
    using dir = tempDir();
    const file = dir.file("a.psp.json");
    await writeSession(file, sample());
    writeFileSync(
      file,
      `\ufeff${readFileSync(file, "utf8").replace("SECRET-cookie", "edited").replaceAll("\n", "\r\n")}`,
      "utf16le",
    );
    expect((await runCli(["inspect", file])).stderr).toContain("--ignore-checksum");
    expect((await runCli(["inspect", file, "--ignore-checksum", "--reveal"])).stdout).toContain('"edited"');
  });

  test.each([
    [["captur"], /Did you mean capture/],
    [["capture", "--output", "x.psp.json"], /No browser was named/],
    [["capture", "--browser-url", NOBODY], /--output/],
    [["capture", "--browser-url", NOBODY, "--output", "x.psp.json", "--ttl", "soon"], /not a length of time/],
    [["capture", "--browser-url", NOBODY, "--output", "x.psp.enc"], /PSP_PASSPHRASE/],
    [["capture", "--passphrase=SECRET"], /Unknown option '--passphrase' /],
    [["capture", "--browser-url", NOBODY, "--output", ""], /name is empty/],
    [["capture", "--browser-url", NOBODY, "--output", "x", "--origin", "a.test"], /not an origin/],
    [
      ["capture", "--browser-url", NOBODY, "-o", "x", "--origin", ORIGIN, "--site", "b.test"],
      /outside the sites/,
    ],
    [
      ["capture", "--browser-url", `${NOBODY.replace("http", "ws")}/devtools/page/1`, "-o", "x"],
      /of one tab/,
    ],
    [["restore", "--session", "x", "--browser-url", NOBODY, "--tabs", "some"], /none, needed, all/],
  ])("usage: %s", async (args, message) => {
    const result = await runCli(args);
    expect([result.status, result.stdout]).toEqual([2, ""]);
    expect(result.stderr).toMatch(message);
  });
});
