import { PspError } from "../../base/errors.js";
import type { Held } from "../named/open-store.js";
import type { Host } from "../options.js";
import { contextJars, type PlaywrightContext } from "./context-jar.js";
import { Cycle } from "./cycle.js";
import type { Jar } from "./jar.js";
import { leaseAll, releaseAll } from "./lease-all.js";
import type { SessionChoice, UseOptions } from "./options.js";

export interface Role {
  choice: SessionChoice;
  context: PlaywrightContext;
}

/** Runs `work` with each context logged in as its session, and writes them all back. */
export async function withRoles(
  roles: Role[],
  options: UseOptions,
  host: Host,
  work: () => Promise<void>,
): Promise<void> {
  const names = roles.flatMap(({ choice }) => (typeof choice === "string" ? choice : []));
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice !== undefined) {
    throw new PspError(
      "bad_usage",
      `Two roles both use the session ${JSON.stringify(twice)}.`,
      "Open a second page in the same context instead.",
    );
  }
  const ordered = roles.toSorted((a, b) => (orderOf(a) < orderOf(b) ? -1 : 1));
  const request = { ...options, purpose: "test", askedAt: Date.now() };
  const cycles: Cycle<Jar>[] = [];
  const failures: unknown[] = [];
  let leases: Held[] = [];
  try {
    leases = await leaseAll(
      ordered.map(({ choice }) => choice),
      request,
      host,
    );
    for (const [index, { choice, context }] of ordered.entries()) {
      const cycle = await Cycle.start(
        choice,
        contextJars(context),
        { ...request, leased: leases[index] },
        host,
      );
      cycles.push(cycle);
      for (const { subject, reason } of cycle.jar.report.losses)
        options.onNotice?.(`Not restored: ${subject}. ${reason}`);
    }
    await work();
  } catch (error) {
    failures.push(error);
  }
  await Promise.all(cycles.map((cycle) => cycle.finish().catch((error: unknown) => failures.push(error))));
  await releaseAll(leases);
  const [first] = failures;
  // A test runner prints only the message.
  if (first instanceof PspError)
    throw new PspError(first.code, `${first.message} ${first.fix}`, first.fix, { cause: first.cause });
  if (failures.length > 0) throw first;
}

/** Names come first, and in the same order for everyone, so that no two tests wait for each other's. */
function orderOf({ choice }: Role): string {
  return typeof choice === "string" ? `0 ${choice}` : `1 ${[choice.tag].flat().sort()}`;
}
