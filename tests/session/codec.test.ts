import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { decodeValue } from "../../src/base/codec/decode.js";
import { encodeValue } from "../../src/base/codec/encode.js";
import { PspError } from "../../src/base/errors.js";
import { canonicalJson } from "../../src/base/json.js";
import { refuseDeepNesting } from "../../src/session/text.js";
import { fuzzing } from "../support/fuzz.js";

const SEEDED = fuzzing(1500);
const roundTrip = (value: unknown): any => decodeValue(JSON.parse(JSON.stringify(encodeValue(value))));

const key = fc.oneof(
  fc.string(),
  fc.constantFrom("$psp", "__proto__", "constructor", "length", "0", "\ud800"),
);
const cloneable = fc.anything({
  key,
  stringUnit: "binary",
  withBigInt: true,
  withBoxedValues: true,
  // Two invalid dates never compare equal, so that one is tried on its own.
  values: [
    fc.date({ noInvalidDate: true }),
    fc.double(),
    fc.string({ unit: "binary" }),
    fc.boolean(),
    fc.constantFrom(null, undefined),
  ],
  withMap: true,
  withSet: true,
  withSparseArray: true,
  withTypedArray: true,
});

describe("the value codec", () => {
  test("gives back any cloneable value", () => {
    // Node's own strict comparison knows holes, -0, boxes and `__proto__` keys.
    fc.assert(
      fc.property(cloneable, (value) => isDeepStrictEqual(roundTrip(value), value)),
      SEEDED,
    );
  });

  test("leaves plain JSON plain", () => {
    const plain = fc.jsonValue().map((value) => JSON.parse(JSON.stringify(value)));
    fc.assert(
      fc.property(plain, (value) => encodeValue(value) === value),
      SEEDED,
    );
  });

  test("keeps the shape of any graph, even after its keys are sorted", () => {
    const edges = fc.array(fc.tuple(fc.nat(7), fc.nat(7), fc.constantFrom("z", "a", "m")), { maxLength: 20 });
    const property = fc.property(edges, (links) => {
      const nodes = Array.from({ length: 8 }, () => ({}) as Record<string, unknown>);
      for (const [from, to, name] of links) nodes[from][name] = nodes[to];
      const copy: any = decodeValue(JSON.parse(canonicalJson(encodeValue(nodes))));
      expect(new Set(copy).size).toBe(8);
      for (const [index, node] of nodes.entries()) {
        for (const [name, target] of Object.entries(node))
          expect(copy[index][name]).toBe(copy[nodes.indexOf(target as never)]);
      }
    });
    fc.assert(property, SEEDED);
  });

  test("keeps views on one buffer, errors, regular expressions and a map that holds itself", () => {
    expect(roundTrip(new Date(Number.NaN)).getTime()).toBeNaN();
    const buffer = new Uint8Array([1, 2, 3, 4, 5, 6, 7, 8]).buffer;
    const map = new Map<unknown, unknown>();
    map.set(map, map);
    const error = new RangeError("too far", { cause: map });
    const copy = roundTrip([new Uint16Array(buffer, 2, 2), new DataView(buffer, 1), /a\/b/giu, error, map]);
    expect(copy[0].buffer).toBe(copy[1].buffer);
    expect([copy[0].byteOffset, copy[0].length, copy[1].getUint8(0)]).toEqual([2, 2, 2]);
    expect(String(copy[2])).toBe("/a\\/b/giu");
    expect([copy[3] instanceof RangeError, copy[3].message, copy[3].stack]).toEqual([
      true,
      "too far",
      error.stack,
    ]);
    expect(copy[3].cause).toBe(copy[4]);
    expect(copy[4].get(copy[4])).toBe(copy[4]);
  });

  test("fits a very deep value inside the file's nesting limit", () => {
    let value: unknown = "bottom";
    for (let level = 0; level < 5000; level++) value = new Map([["next", value]]);
    expect(() => refuseDeepNesting(encodeValue(value), 12)).not.toThrow();
    let levels = 0;
    for (let at = roundTrip(value); at !== "bottom"; at = at.get("next")) levels++;
    expect(levels).toBe(5000);
  });

  test("answers a damaged encoding with a value or a coded error", () => {
    const tag = fc.constantFrom(
      "Ref",
      "Graph",
      "Map",
      "Array",
      "Boxed",
      "Uint8Array",
      "ArrayBuffer",
      "Date",
      "Blob",
      "Function",
    );
    const field = fc.constantFrom("index", "root", "nodes", "entries", "value", "buffer", "length", "base64");
    const { node } = fc.letrec((tie) => ({
      node: fc
        .tuple(tag, fc.dictionary(field, tie("part"), { maxKeys: 3 }))
        .map(([$psp, rest]) => ({ ...rest, $psp })),
      part: fc.oneof(
        { maxDepth: 3 },
        fc.nat(2),
        fc.string(),
        tie("node"),
        fc.array(tie("node"), { maxLength: 2 }),
      ),
    }));
    let refused = 0;
    const property = fc.property(node, (encoded) => {
      try {
        decodeValue(encoded);
      } catch (error) {
        expect(error).toBeInstanceOf(PspError);
        refused++;
      }
    });
    fc.assert(property, SEEDED);
    expect(refused).toBeGreaterThan(100);
  });
});
