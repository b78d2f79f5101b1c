import fc from "fast-check";

/** Quick and the same each time. FUZZ_RUNS=100000 searches further, from a new seed. */
export function fuzzing(numRuns: number) {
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
