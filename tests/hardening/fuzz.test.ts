// The parsers whose fuzzing has no better home. The others' is beside their own tests.
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { PspError } from "../../src/base/errors.js";
import type { Loss } from "../../src/base/report.js";
import { readSessionStore } from "../../src/browsers/profiles/firefox-files.js";
import { unpackMozLz4 } from "../../src/browsers/profiles/firefox-mozlz4.js";
import { localStorageOnDisk } from "../../src/profiles/chromium-storage.js";
import { parseJson } from "../../src/session/text.js";
import { damaged, fuzzing } from "../support/fuzz.js";
import { tempDir } from "../support/temp.js";

// Written by Chromium and by Firefox, for a local site.
const FILES = "tests/fixtures/profile-files";

function expectBytesOrRangeError(unpack: () => Buffer) {
  try {
    expect(unpack()).toBeInstanceOf(Buffer);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
}

test("damaged localStorage files give only values that the site wrote, or a loss", () => {
  using profile = tempDir();
  const folder = profile.file("Local Storage/leveldb");
  cpSync(`${FILES}/leveldb`, folder, { recursive: true });
  const read = () => {
    const losses: Loss[] = [];
    const areas = localStorageOnDisk({ profile: profile.path } as never, {}, losses);
    return { entries: areas.flatMap(({ localStorage }) => localStorage), losses };
  };
  expect(read().entries).toHaveLength(293);

  const outcomes = new Set<string>();
  const files = readdirSync(folder).map((name) => ({ name, whole: readFileSync(`${folder}/${name}`) }));
  const damage = fc.oneof(...files.map((file) => damaged(file.whole).map((bytes) => ({ ...file, bytes }))));
  const property = fc.property(damage, ({ name, whole, bytes }) => {
    writeFileSync(`${folder}/${name}`, bytes);
    const { entries, losses } = read();
    writeFileSync(`${folder}/${name}`, whole);
    outcomes.add(losses[0]?.code ?? "read");
    return entries.every(({ key, value }) => new RegExp(`^(value ${key.slice(3)}[€ü])+$`).test(value));
  });
  fc.assert(property, fuzzing(300));
  expect(outcomes).toEqual(new Set(["read", "storage_unreadable"]));
});

test("a damaged Firefox session store is read or passed over", async () => {
  using profile = tempDir();
  const whole = readFileSync(`${FILES}/sessionstore.jsonlz4`);
  const outcomes = new Set<string>();
  const property = fc.asyncProperty(damaged(whole), async (bytes) => {
    expectBytesOrRangeError(() => unpackMozLz4(bytes));
    writeFileSync(profile.file("sessionstore.jsonlz4"), bytes);
    outcomes.add(typeof (await readSessionStore(profile.path, false)));
  });
  await fc.assert(property, fuzzing(500));
  expect(outcomes).toEqual(new Set(["object", "undefined"]));
});

test("nesting is counted in brackets, never in the text of strings", () => {
  const tricky = fc.string({
    unit: fc.constantFrom("[", "{", "]", '"', "\\", "a"),
    maxLength: 600,
    size: "max",
  });
  const property = fc.property(tricky, fc.integer({ min: 250, max: 262 }), (text, depth) => {
    let value: unknown = text;
    for (let level = 0; level < depth; level++) value = level % 2 ? [text, value] : { [text]: value };
    const parse = () => parseJson(JSON.stringify(value));
    if (depth <= 256) expect(parse()).toEqual(value);
    else expect(parse).toThrow(PspError);
  });
  fc.assert(property, fuzzing(60));
});
