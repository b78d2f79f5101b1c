import type { Health } from "../contract/manifest.js";
import { detectHealth } from "../health/detect.js";
import { Prober, type ProberOptions } from "../health/prober.js";
import { type ProbePlan, runProbes } from "../health/run-probes.js";
import { loadServices } from "../health/services.js";
import { hasRotated } from "../health/tokens.js";
import { applyChange, type StateChange, withoutDeletions } from "../session/change.js";
import type { PSPSession } from "../session/schema.js";
import type { LeasedSession } from "./leased-session.js";
import type { LiveSession } from "./live-session.js";
import { writeBack } from "./write-back.js";

/** A browser that has just done a job's work may be slow. */
const LIVE_TIMEOUT_MS = 20_000;

/** Probes the stored state. Each token that the site replaces is saved at once, and then the result. */
export async function probeStored(
  leased: LeasedSession,
  { require, signal, onProgress, timeoutMs }: Pick<ProbePlan, "require"> & ProberOptions,
): Promise<Health> {
  const { stored, lease, app } = leased;
  const beforeRequest = (): Promise<void> => lease.assertHeld();
  const onChange = async (session: PSPSession): Promise<void> =>
    void (await writeBack(leased, session, { occasion: "own", reason: "probe" }));
  await using prober = new Prober(stored, { signal, onProgress, timeoutMs, beforeRequest, onChange }, app);
  const health = await runProbes(prober, { previous: stored.health, require });
  await leased.setHealth(health);
  return health;
}

export interface Probed {
  /** The stored session, with what the work and the probes have changed. */
  session: PSPSession;
  health: Health;
  /** To hand to `live.saved` once `session` is stored. */
  change: StateChange;
  /** What kept the probes from finishing. The state is still worth having, and its health is `unknown`. */
  failure?: unknown;
}

/**
 * Probes a session in use and reads it, in the order that keeps what a probe rotates. It stores nothing, and
 * takes no signal: after Ctrl-C the login must still be judged and saved. `unattended` says that only PSP has
 * used the session, so that nothing in it was deleted on purpose.
 */
export async function probeLive(
  leased: LeasedSession,
  live: LiveSession,
  { require, unattended }: Pick<ProbePlan, "require"> & { unattended?: boolean },
): Promise<Probed> {
  const { stored, lease, app } = leased;
  const { setup, health: previous } = stored;
  const { runner } = live;
  // A browser probe runs the site's code, so what that deletes must be told from what the work did.
  const readFirst = !runner || (!unattended && setup.probes.some(({ kind }) => kind === "browser"));
  const byWork = readFirst ? await live.read() : undefined;

  await using prober = new Prober(
    { session: byWork ? applyChange(stored.session, byWork) : stored.session, setup },
    { runner, timeoutMs: LIVE_TIMEOUT_MS, beforeRequest: () => lease.assertHeld() },
    app,
  );
  let failure: unknown;
  const health = await runProbes(prober, { previous, require }).catch(async (error: unknown) => {
    failure = error;
    // The list of services may be the very thing that failed.
    const services = await loadServices(app.settings.pspHome).catch(() => []);
    return detectHealth({ cookies: prober.session.cookies, setup, services, previous });
  });

  let { session } = prober;
  const change = byWork && !runner ? byWork : await live.read();
  if (runner) {
    const since = byWork ? { ...change, base: byWork.mine } : change;
    const onlyByPsp = unattended || byWork;
    session = applyChange(session, onlyByPsp && isDoubted(health) ? withoutDeletions(since) : since);
  }
  if (!health.rotates && hasRotated(stored.session, session)) health.rotates = true;
  return { session, health, change, failure };
}

/** A probe was sent, and did not prove the login. */
export function isDoubted({ status, services }: Health): boolean {
  return status !== "authenticated" && services.some(({ evidence }) => evidence.kind === "probe");
}
