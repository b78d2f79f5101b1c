import { setTimeout as delay } from "node:timers/promises";
import type { AppContext } from "../app/context.js";
import { badUsage, hasCode } from "../base/errors.js";
import { candidatesFor, lease, WAIT_FOR_EACH_HOLDER_MS } from "./lease.js";
import type { LeasedSession } from "./leased-session.js";
import type { SessionChoice, UseOptions } from "./options.js";

const RETRY_MS = 500;

/** Leases them all, in this order. A pool has no order, so on finding one empty it gives the others back and starts again. */
export async function leaseAll(
  choices: SessionChoice[],
  options: UseOptions & { purpose: string },
  app: AppContext,
): Promise<LeasedSession[]> {
  const deadline = performance.now() + (options.waitMs ?? WAIT_FOR_EACH_HOLDER_MS);
  for (; ; await delay(RETRY_MS * (0.5 + Math.random()))) {
    const leases: LeasedSession[] = [];
    try {
      for (const choice of choices) {
        const mayWait = typeof choice === "string" || leases.length === 0;
        if (!mayWait) await refuseSmallPool(choice, leases, options, app);
        leases.push(await lease(choice, mayWait ? options : { ...options, waitMs: 0 }, app));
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
  leases: LeasedSession[],
  options: UseOptions,
  app: AppContext,
): Promise<void> {
  const mine = leases.map(({ lease: { name } }) => name);
  if ((await candidatesFor(pool, options, app)).some(({ record }) => !mine.includes(record.name))) return;
  throw badUsage("This test has more roles than its pool has sessions.", "Add one with `psp tag NAME TAG`.");
}

export async function releaseAll(leases: LeasedSession[]): Promise<void> {
  await Promise.all(leases.map((leased) => leased.release()));
}
