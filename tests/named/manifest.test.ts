import { readFileSync } from "node:fs";
import { Ajv2020 } from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import jsonld from "jsonld";
import { expect, test } from "vitest";
import { checkNamed } from "../../src/checkout/check.js";
import { manifestJsonSchema } from "../../src/contract/manifest.js";
import { readManifest } from "../../src/named/records.js";
import { loggedIn } from "./site.js";

const shipped = JSON.parse(readFileSync(new URL("../../schema/manifest.v1.json", import.meta.url), "utf8"));
const NS = "https://psp.dev/ns#";

test("the shipped schema is current", () => {
  expect(shipped).toEqual(manifestJsonSchema());
});

test("a manifest validates, expands offline, and is found by its address", async () => {
  await using t = await loggedIn({ rotating: true });
  await checkNamed("work", {}, t.host);
  const manifest = (await t.psp(["manifest", "work"])).json();
  const validate = addFormats(new Ajv2020()).compile(shipped);
  expect(validate(manifest), JSON.stringify(validate.errors)).toBe(true);
  expect(validate({ ...manifest, status: "fine" })).toBe(false);
  expect(await readManifest(manifest["@id"], t.host)).toEqual(manifest);

  // Safe mode fails if any term would be dropped.
  const documentLoader = (url: string) => Promise.reject(new Error(`It asked for ${url}.`));
  expect(await jsonld.expand(manifest, { documentLoader, safe: true })).toMatchObject([
    {
      "@id": `psp://sessions/${manifest.sessionId}/manifest`,
      "@type": [`${NS}SessionManifest`],
      [`${NS}digest`]: [{ "@value": manifest.digest }],
      [`${NS}checkedAt`]: [{ "@type": "http://www.w3.org/2001/XMLSchema#dateTime" }],
      [`${NS}services`]: [{ [`${NS}identity`]: [{ "@value": "ada" }] }],
    },
  ]);
});
