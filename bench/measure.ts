export async function timed<T>(work: () => Promise<T>): Promise<[seconds: number, result: T]> {
  const start = performance.now();
  const result = await work();
  return [(performance.now() - start) / 1000, result];
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

/** Runs the contenders in turn, changing who goes first, so that a busy moment falls on all alike. */
export async function interleave(
  rounds: number,
  contenders: Record<string, (round: number) => Promise<number>>,
) {
  const names = Object.keys(contenders);
  const seconds = Object.fromEntries(names.map((name) => [name, [] as number[]]));
  for (let round = 0; round < rounds; round++) {
    for (const name of round % 2 === 0 ? names : names.toReversed())
      seconds[name].push(await contenders[name](round));
  }
  return Object.fromEntries(names.map((name) => [name, median(seconds[name])]));
}

export function printRow(label: string, psp: number, peer: number) {
  const figures = [psp, peer].map((seconds) => `${seconds.toFixed(2)} s`.padStart(11)).join("");
  console.log(`${label.padEnd(44)}${figures}${`${(peer / psp).toFixed(1)}x`.padStart(8)}`);
}
