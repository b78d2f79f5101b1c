import type { AppContext } from "../app/context.js";
import type { Health } from "../contract/manifest.js";
import { detectHealth } from "../health/detect.js";
import { withoutDeletions } from "../health/on-demand.js";
import { probeHealth } from "../health/probe.js";
import { hasRotated } from "../health/rotation.js";
import type { StateChange } from "../health/runner.js";
import { loadServices, type Service } from "../health/services.js";
import { applied, replacing } from "./changes.js";
import { defaultRunners } from "./check.js";
import type { LeasedSession } from "./leased-session.js";
import type { LiveSession } from "./live-session.js";
import type { UseOptions } from "./options.js";

const PROBE_TIMEOUT_MS = 20_000;

export interface Examined {
  health: Health;
  /** As read from the jar, to hand to `jar.saved`. */
  read: StateChange;
  /** The same, with whatever the probes themselves rotated. This is what to write back. */
  change: StateChange;
  /** What kept the probes from finishing. The state is still worth having, and its health is `unknown`. */
  failure?: unknown;
}

export interface ExamineOptions extends Pick<UseOptions, "require"> {
  /** Only PSP has used the jar, so nothing in it was deleted on purpose. */
  unattended?: boolean;
}

/** A probe was sent, and did not prove the login. */
export function isDoubted({ status, services }: Health): boolean {
  return status !== "authenticated" && services.some(({ evidence }) => evidence.kind === "probe");
}

/** Probes the login in a jar and reads it, in the order that keeps what a probe rotates. It stores nothing. */
export async function examine(
  leased: LeasedSession,
  live: LiveSession,
  options: ExamineOptions,
  app: AppContext,
): Promise<Examined> {
  const { session: stored, setup, health: previous } = leased.stored;
  // A browser probe runs the site's code, so what it deletes must be told from what the work did.
  const readFirst =
    !live.runners || (!options.unattended && setup.probes.some(({ kind }) => kind === "browser"));
  const worked = readFirst ? await live.read() : undefined;
  let session = worked ? applied(stored, worked) : stored;

  let health: Health;
  let failure: unknown;
  let services: Service[] = [];
  try {
    services = await loadServices(app.settings.pspHome);
    const wanted = options.require?.map(({ service }) => service.toLowerCase());
    // There is no signal here: after Ctrl-C the login must still be judged and saved.
    health = await probeHealth(
      { setup, services, previous, wanted },
      {
        timeoutMs: PROBE_TIMEOUT_MS,
        beforeRequest: () => leased.lease.assertHeld(),
        session: () => session,
        async save(more) {
          session = applied(session, more);
        },
      },
      live.runners ?? defaultRunners(setup, {}, app),
    );
  } catch (error) {
    failure = error;
    health = detectHealth({ cookies: session.cookies, setup, services, previous });
  }

  const read = worked && !live.runners ? worked : await live.read();
  if (live.runners) {
    const byPsp = worked ? { ...read, base: worked.mine } : read;
    const spare = isDoubted(health) && (worked || options.unattended);
    session = applied(session, spare ? withoutDeletions(byPsp) : byPsp);
  }
  if (!health.rotates && hasRotated(stored, session)) health = { ...health, rotates: true };
  return { health, read, change: replacing(stored, session), failure };
}
