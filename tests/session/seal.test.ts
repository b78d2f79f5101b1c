import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { PspError } from "../../src/base/errors.js";
import { checksumOf } from "../../src/session/checksum.js";
import { SEALABLE_FIELDS } from "../../src/session/schema.js";
import { seal, unseal } from "../../src/session/seal.js";
import { parseJson } from "../../src/session/text.js";
import { fuzzing } from "../support/fuzz.js";
import { area, cookie, database, entries, KEY, sessionOf } from "../support/sessions.js";

const SEEDED = fuzzing(300);
const ORIGIN = "https://app.example";
const viaFile = (document: unknown) => JSON.parse(JSON.stringify(document));

const session = {
  ...sessionOf({
    cookies: [cookie({ value: "SECRET-cookie" })],
    areas: [
      area(ORIGIN, {
        localStorage: entries({ token: "SECRET-local" }),
        indexedDB: [database(ORIGIN, { a: "SECRET-db" })],
      }),
    ],
    tabs: [{ url: `${ORIGIN}/?code=SECRET-url`, sessionStorage: [] }],
  }),
  vendor: { note: "SECRET-unknown" },
};
const opened = { ...session, checksum: checksumOf(session) };

describe("sealing", () => {
  test("any session comes back whole, under any key and choice of fields", async () => {
    const text = fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom("\ud800", "__proto__", "\0"));
    const fields = fc.option(fc.subarray([...SEALABLE_FIELDS]), { nil: undefined });
    const key = fc.uint8Array({ minLength: 32, maxLength: 32 });
    const property = fc.asyncProperty(text, fc.jsonValue(), key, fields, async (value, json, key, fields) => {
      const storage = { localStorage: [{ key: value, value }], indexedDB: [database(ORIGIN, { json })] };
      const original = viaFile({
        ...sessionOf({ cookies: [cookie({ value })], areas: [area(ORIGIN, storage)] }),
        json,
      });
      const { checksum: _, ...back } = await unseal(viaFile(await seal(original, { key }, { fields })), {
        key,
      });
      expect(back).toEqual(original);
    });
    await fc.assert(property, SEEDED);
  });

  test("no change to the file opens as anything but the same session", async () => {
    const file = JSON.stringify(await seal(session, { key: KEY }, { fields: ["cookies"] }));
    let refused = 0;
    const property = fc.asyncProperty(
      fc.nat(file.length - 1),
      fc.constantFrom(...'A0z"}', ""),
      async (at, character) => {
        const changed = file.slice(0, at) + character + file.slice(at + 1);
        const outcome = await (async () => unseal(parseJson(changed), { key: KEY }))().catch(
          (error) => error,
        );
        if (outcome instanceof PspError) refused++;
        else expect(outcome).toEqual(opened);
      },
    );
    const search = fuzzing(2000);
    await fc.assert(property, search);
    expect(refused).toBeGreaterThan(search.numRuns * 0.9);
  });

  test.each(["argon2id", "pbkdf2", "scrypt"] as const)(
    "a passphrase works through %s",
    async (derivation) => {
      const sealed = await seal(session, { passphrase: "caf\u00e9" }, { derivation });
      expect(sealed.encryption.keyDerivation).toBe(derivation);
      expect(await unseal(sealed, { passphrase: "cafe\u0301" })).toEqual(opened);
      await expect(unseal(sealed, { passphrase: "cafe" })).rejects.toMatchObject({ code: "wrong_key" });
      await expect(unseal(sealed, { key: KEY })).rejects.toMatchObject({ code: "key_required" });
    },
  );

  test("by default nothing of the session is readable, and no IV is used twice", async () => {
    const [first, second] = [await seal(session, { key: KEY }), await seal(session, { key: KEY })];
    expect(Object.keys(first)).toEqual(["pspSealed", "keyId", "encryption", "costs", "ciphertext"]);
    expect(Buffer.from(first.ciphertext, "base64").toString("latin1")).not.toContain("SECRET");
    expect(first.encryption.iv).not.toBe(second.encryption.iv);
  });

  test("with chosen fields, extensions, the checksum and unknown fields stay sealed", async () => {
    const { clear, encryption } = await seal(session, { key: KEY }, { fields: ["cookies", "indexedDB"] });
    expect(encryption.encryptedFields).toEqual(["cookies", "indexedDB"]);
    expect(JSON.stringify(clear).match(/SECRET-\w+/g)).toEqual(["SECRET-local"]);
    expect(clear).toMatchObject({ name: "test" });
    expect(clear).not.toHaveProperty("checksum");
  });
});
