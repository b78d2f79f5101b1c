import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { setTimeout as delay } from "node:timers/promises";

// Importing it takes half as long again, as Node scans its bundle for exports.
export const playwright = createRequire(import.meta.url)("playwright-core");

/** Lets a test hold a job until it makes a file. */
async function until(path) {
  for (const deadline = Date.now() + 100_000; !existsSync(path); await delay(20)) {
    if (Date.now() > deadline) throw new Error("The test never let this job go on.");
  }
}

/** Runs the program's argument as the body of an async function that sees these names. */
export function runBody(names) {
  const scope = { ...names, until, site: process.env.SITE };
  const AsyncFunction = until.constructor;
  return new AsyncFunction(...Object.keys(scope), process.argv[2])(...Object.values(scope));
}
