import { PspError } from "../../base/errors.js";
import type { Host } from "../options.js";
import { contextJars, type PlaywrightContext } from "./context-jar.js";
import { Cycle } from "./cycle.js";
import type { Jar } from "./jar.js";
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
  // Everyone takes leases in the same order, so that two tests can never each hold what the other waits for.
  const order = ({ choice }: Role): string =>
    typeof choice === "string" ? `0 ${choice}` : `1 ${[choice.tag].flat().sort()}`;
  const cycles: Cycle<Jar>[] = [];
  const failures: unknown[] = [];
  try {
    for (const { choice, context } of roles.toSorted((a, b) => (order(a) < order(b) ? -1 : 1))) {
      const cycle = await Cycle.start(choice, contextJars(context), { ...options, purpose: "test" }, host);
      cycles.push(cycle);
      for (const { subject, reason } of cycle.jar.report.losses)
        options.onNotice?.(`Not restored: ${subject}. ${reason}`);
    }
    await work();
  } catch (error) {
    failures.push(error);
  }
  await Promise.all(cycles.map((cycle) => cycle.finish().catch((error: unknown) => failures.push(error))));
  const [first] = failures;
  // A test runner prints only the message.
  if (first instanceof PspError)
    throw new PspError(first.code, `${first.message} ${first.fix}`, first.fix, { cause: first.cause });
  if (failures.length > 0) throw first;
}
