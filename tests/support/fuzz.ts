import fc from "fast-check";
import * as z from "zod";
import { sized } from "./size.js";

/**
 * The same cases each time: all of them in `npm run test:long`, and the first third in `npm test`.
 * FUZZ_RUNS=100000 searches further, from a new seed.
 */
export function fuzzing(cases: number) {
  const numRuns = sized({ short: Math.ceil(cases / 3), full: cases });
  const longer = Number(process.env.FUZZ_RUNS);
  return longer ? { numRuns: longer } : { numRuns, seed: 20_260_101 };
}

/** These bytes with a few changed, and at times cut short. */
export function damaged(bytes: Buffer) {
  const edits = fc.array(fc.tuple(fc.nat(bytes.length - 1), fc.nat(255)), { maxLength: 6 });
  return fc.tuple(edits, fc.option(fc.nat(bytes.length), { freq: 2 })).map(([changes, length]) => {
    const copy = Buffer.from(bytes);
    for (const [at, byte] of changes) copy[at] = byte;
    return copy.subarray(0, length ?? undefined);
  });
}

/**
 * Messages in a schema's shape, with numbers at and past its bounds and at times a value of the wrong type.
 * Their text comes from `texts` alone, so that none can name a real site.
 */
export function shapedLike(schema: z.ZodType, texts: string[]) {
  const wrong = fc.constantFrom<unknown>(null, [], {}, -1, true, "");
  function valuesOf(part): fc.Arbitrary<unknown> {
    const { type, oneOf = part.anyOf, minimum = -1e300, maximum = 1e300 } = part;
    if (oneOf) return fc.oneof(...oneOf.map(valuesOf));
    if (part.enum || "const" in part) return fc.constantFrom(...(part.enum ?? [part.const]));
    if (type === "string") return fc.constantFrom(...texts);
    if (type === "boolean") return fc.boolean();
    if (type === "array") return fc.array(valuesOf(part.items), { maxLength: 3 });
    if (type === "null") return fc.constant(null);
    if (type !== "object") return fc.constantFrom(minimum, maximum, maximum + 1, minimum, 1, 1, 2, 0.5);
    const fields = Object.entries(part.properties).map(([name, field]) => [
      name,
      fc.oneof({ arbitrary: valuesOf(field), weight: 30 }, wrong),
    ]);
    return fc.record(Object.fromEntries(fields), { requiredKeys: part.required ?? [] });
  }
  return valuesOf(z.toJSONSchema(schema, { io: "input" }));
}
