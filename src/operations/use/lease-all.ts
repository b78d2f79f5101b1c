import { setTimeout as delay } from "node:timers/promises";
import { hasCode, PspError } from "../../base/errors.js";
import type { Held } from "../named/open-store.js";
import type { Host } from "../options.js";
import { candidatesFor, lease, WAIT_FOR_EACH_HOLDER_MS } from "./lease.js";
import type { SessionChoice, UseOptions } from "./options.js";

const RETRY_MS = 500;

/** Leases them all, in this order. A pool has no order, so on finding one empty it gives the others back and starts again. */
export async function leaseAll(
  choices: SessionChoice[],
  options: UseOptions & { purpose: string },
  host: Host,
): Promise<Held[]> {
  const deadline = performance.now() + (options.waitMs ?? WAIT_FOR_EACH_HOLDER_MS);
  for (; ; await delay(RETRY_MS * (0.5 + Math.random()))) {
    const leases: Held[] = [];
    try {
      for (const choice of choices) {
        const mayWait = typeof choice === "string" || leases.length === 0;
        if (!mayWait) await refuseSmallPool(choice, leases, options, host);
        leases.push(await lease(choice, mayWait ? options : { ...options, waitMs: 0 }, host));
      }
      return leases;
    } catch (error) {
      await releaseAll(leases);
      if (!hasCode(error, "lease_held") || performance.now() >= deadline) throw error;
    }
  }
}

async function refuseSmallPool(
  pool: SessionChoice,
  leases: Held[],
  options: UseOptions,
  host: Host,
): Promise<void> {
  const mine = leases.map(({ lease: { name } }) => name);
  if ((await candidatesFor(pool, options, host)).some(({ record }) => !mine.includes(record.name))) return;
  throw new PspError(
    "bad_usage",
    "This test has more roles than its pool has sessions.",
    "Add one with `psp tag NAME TAG`.",
  );
}

export async function releaseAll(leases: Held[]): Promise<void> {
  await Promise.all(leases.map((held) => held.lease.release()));
}
