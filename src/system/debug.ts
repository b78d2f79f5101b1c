// What PSP_DEBUG=1 prints. Callers pass names, counts and outcomes, and never a value or a whole URL.

let enabled = false;

/** For entry points, which alone read the environment. */
export function setDebug({ PSP_DEBUG = "" }: Readonly<Record<string, string | undefined>>): void {
  enabled = !/^(|0|false|no|off)$/i.test(PSP_DEBUG.trim());
}

export function isDebugging(): boolean {
  return enabled;
}

/** Writes one line to standard error. `topic` is a word to filter by, such as `lease` or `cdp`. */
export function debug(topic: string, text: string): void {
  if (!enabled) return;
  const seconds = (performance.now() / 1000).toFixed(3);
  process.stderr.write(`psp ${seconds} ${topic}: ${text.replace(/\p{Cc}+/gu, " ")}\n`);
}
