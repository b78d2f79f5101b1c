import { createDecipheriv, createHash, createHmac, pbkdf2Sync, scryptSync } from "node:crypto";
import { readFileSync } from "node:fs";
import { Ajv2020 } from "ajv/dist/2020.js";
import formats from "ajv-formats";
import { describe, expect, test } from "vitest";
import { SCHEMAS } from "../../scripts/schemas.js";
import { readSession, writeSession } from "../../src/index.js";
import { checksumOf } from "../../src/session/checksum.js";
import { isExpired } from "../../src/session/expiry.js";
import { tempDir } from "../support/temp.js";

const json = (path: string) => JSON.parse(readFileSync(path, "utf8"));
const pathOf = (file: string) => `schema/vectors/${file}`;
const vectors: any[] = json(pathOf("index.json"));
const good = vectors.filter(({ outcome }) => outcome === "ok");

describe("the published vectors", () => {
  test.each(vectors)(
    "$file gives $outcome: $about",
    async ({ file, key, passphrase, outcome, checksum, expired }) => {
      const reading = readSession(pathOf(file), { key, passphrase });
      if (outcome !== "ok") return expect(reading).rejects.toMatchObject({ code: outcome });
      expect(checksumOf(await reading)).toBe(checksum);
      expect(isExpired(await reading)).toBe(expired ?? false);
    },
  );

  test("a file is written back as it was read, unknown fields and all", async () => {
    using dir = tempDir();
    await writeSession(dir.file("copy.psp.json"), await readSession(pathOf("full.psp.json")));
    expect(json(dir.file("copy.psp.json"))).toEqual(json(pathOf("full.psp.json")));
  });

  test("the JSON Schemas are current, and judge the files as PSP does", () => {
    for (const [name, schema] of Object.entries(SCHEMAS))
      expect(json(`schema/${name}`), "run `npm run schema`").toEqual(schema);
    const ajv = formats.default(new Ajv2020({ strict: false, logger: false }));
    const [clear, sealed] = ["session.v2.json", "sealed.v1.json"].map((name) =>
      ajv.compile(json(`schema/${name}`)),
    );
    for (const { file } of good)
      expect((file.endsWith(".enc") ? sealed : clear)(json(pathOf(file))), file).toBe(true);
    for (const file of ["bad-cookie.psp.json", "newer-major.psp.json"])
      expect(clear(json(pathOf(file))), file).toBe(false);
  });

  // This reader follows docs/format.md and uses none of PSP's code. Node 20 has no Argon2 of its own.
  test.each(good.filter(({ file }) => file !== "argon2id.psp.enc"))("the docs alone open $file", (vector) => {
    const canonical = (value: any): string => {
      if (Array.isArray(value)) return `[${value.map(canonical)}]`;
      if (typeof value !== "object" || value === null) return JSON.stringify(value);
      const keys = Object.keys(value).filter((key) => value[key] !== undefined);
      return `{${keys.sort().map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`)}}`;
    };
    let session = json(pathOf(vector.file));
    if (session.pspSealed) {
      const { ciphertext, ...header } = session;
      const [salt, iv, body] = [header.encryption.salt, header.encryption.iv, ciphertext].map((text) =>
        Buffer.from(text, "base64"),
      );
      const words = vector.passphrase?.normalize("NFC");
      const key = {
        none: () => Buffer.from(vector.key, "base64"),
        pbkdf2: () => pbkdf2Sync(words, salt, header.costs.iterations, 32, "sha256"),
        scrypt: () => scryptSync(words, salt, 32, header.costs),
      }[header.encryption.keyDerivation as "none"]();
      expect(createHmac("sha256", key).update("psp key id").digest("hex").slice(0, 16)).toBe(header.keyId);
      const decipher = createDecipheriv("aes-256-gcm", key, iv)
        .setAAD(Buffer.from(canonical(header)))
        .setAuthTag(body.subarray(-16));
      session = {
        ...header.clear,
        ...JSON.parse(Buffer.concat([decipher.update(body.subarray(0, -16)), decipher.final()]).toString()),
      };
    }
    const { cookies, origins, indexedDB, serviceWorkers, extensions } = session;
    const text = canonical({ cookies, origins, indexedDB, serviceWorkers, extensions });
    expect(createHash("sha256").update(text).digest("hex")).toBe(vector.checksum);
  });
});
