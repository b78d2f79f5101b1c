import { basename } from "node:path";
import type { AppContext } from "../app/context.js";
import { hasCode, messageOf, PspError } from "../base/errors.js";
import type { Health } from "../contract/manifest.js";
import { detectHealth } from "../health/detect.js";
import type { StateChange } from "../health/runner.js";
import { loadServices } from "../health/services.js";
import { withPortableSetup } from "../named/setup.js";
import { mergeState } from "../session/merge.js";
import type { PSPSession } from "../session/schema.js";
import { stateOf, withState } from "../session/state.js";
import { labelled, stateDigest } from "../store/contents.js";
import { StateKeptError } from "../store/errors.js";
import { keepState } from "../store/kept.js";
import { shellWord } from "../store/names.js";
import type { StoredSession } from "../store/store.js";
import type { LeasedSession } from "./leased-session.js";

export interface WriteBackOptions {
  /** For the history. */
  reason: string;
  /** What probes found about the new state. Without it, the status becomes `unknown`. */
  health?: Health;
  /** Save even an unchanged state, which starts its time to live afresh. */
  renew?: boolean;
  /** Start a new generation. */
  newLogin?: boolean;
}

/**
 * Merges a run's changes into the held session, and says whether that made a revision. After it,
 * `change.mine` is the base for the run's next write-back. A state that is logged out, someone
 * else's, in conflict or unwritable is kept in a sealed file, which the error names.
 */
export async function writeBack(
  leased: LeasedSession,
  { base, mine, coverage }: StateChange,
  options: WriteBackOptions,
  app: AppContext,
): Promise<boolean> {
  // Only a new generation can change the state under a lease, and then the commit is refused.
  const { session: theirs, setup, record, health: previous } = leased.stored;
  const session = withState(theirs, mergeState(base, mine, stateOf(theirs), coverage));
  if (!options.renew && isStoredState(session, leased.stored)) {
    if (options.health)
      leased.stored = {
        ...leased.stored,
        ...(await leased.lease.setHealth(options.health, record.revision)),
      };
    return false;
  }
  try {
    if (options.health) refuseOtherLogin(record.name, previous, options.health);
    const health =
      options.health ??
      detectHealth({
        cookies: session.cookies,
        setup,
        previous,
        services: await loadServices(app.settings.pspHome),
      });
    const draft = { session, setup, health, reason: options.reason };
    if (options.newLogin) await leased.lease.assertHeld();
    const info = options.newLogin
      ? await leased.store.save(record.name, draft, { ifRevision: record.revision })
      : await leased.lease.commit(draft, record.revision);
    leased.stored = { ...info, setup, session: labelled(session, info.record) };
    return true;
  } catch (error) {
    // A server's users could otherwise fill its disk, just by logging out.
    if (app.serving && hasCode(error, "not_logged_in", "requirement_unmet")) throw error;
    throw await keepAndExplain(error, withPortableSetup({ session, setup }), app);
  }
}

/** The digest of a session that is sealed end to end is its ciphertext's. */
export function isStoredState(session: PSPSession, stored: StoredSession): boolean {
  return stateDigest(session) === (stored.record.sealed ? stateDigest(stored.session) : stored.record.digest);
}

function refuseOtherLogin(name: string, before: Health, after: Health): void {
  const unchanged = `so the stored session ${JSON.stringify(name)} was left as it was.`;
  const fix = `See whether that still works with \`psp check ${shellWord(name)} --fresh\`.`;
  const earlier = new Map(before.services.map((one) => [one.service, one]));
  const died = after.services.some(
    ({ service, status }) => status === "anonymous" && earlier.get(service)?.status !== "anonymous",
  );
  if (after.status === "anonymous" && (died || before.status !== "anonymous"))
    throw new PspError("not_logged_in", `The run ended logged out, ${unchanged}`, fix);
  for (const { service, identity } of after.services) {
    const expected = earlier.get(service)?.identity;
    if (identity === undefined || expected === undefined || identity === expected) continue;
    const message = `The run ended as ${identity} at ${service}, not ${expected}, ${unchanged}`;
    throw new PspError("requirement_unmet", message, fix);
  }
}

async function keepAndExplain(cause: unknown, session: PSPSession, app: AppContext): Promise<PspError> {
  const { code, message, fix } =
    cause instanceof PspError
      ? cause
      : new PspError("write_failed", "The state could not be saved.", "Try again.");
  try {
    const path = await keepState(session, app.settings);
    if (app.serving)
      return new PspError(
        code,
        `${message} The unsaved state is kept in the server's kept/${basename(path)}.`,
        fix,
        { cause },
      );
    const recover = `psp import ${shellWord(path)} --name ${shellWord(session.name)} --replace`;
    const both = `${fix} To use the kept state after all, run \`${recover}\`.`;
    return new StateKeptError(code, `${message} The unsaved state is kept, sealed, in ${path}.`, both, {
      cause,
    });
  } catch (error) {
    return new PspError(code, `${message} Nor could the unsaved state be kept: ${messageOf(error)}`, fix, {
      cause,
    });
  }
}
