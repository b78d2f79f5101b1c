import type { Health } from "../../contract/manifest.js";
import { detectHealth } from "../../health/detect.js";
import { probeHealth } from "../../health/probe.js";
import { hasRotated } from "../../health/rotation.js";
import type { StateChange } from "../../health/runner.js";
import { loadServices, type Service } from "../../health/services.js";
import { withoutDeletions } from "../live/on-demand.js";
import { defaultRunners } from "../named/check.js";
import type { Held } from "../named/open-store.js";
import type { Host } from "../options.js";
import { applied, replacing } from "./changes.js";
import type { Jar } from "./jar.js";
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
export async function examine(held: Held, jar: Jar, options: ExamineOptions, host: Host): Promise<Examined> {
  const { session: stored, setup, health: previous } = held.stored;
  // A browser probe runs the site's code, so what it deletes must be told from what the work did.
  const readFirst =
    !jar.runners || (!options.unattended && setup.probes.some(({ kind }) => kind === "browser"));
  const worked = readFirst ? await jar.read() : undefined;
  let session = worked ? applied(stored, worked) : stored;

  let health: Health;
  let failure: unknown;
  let services: Service[] = [];
  try {
    services = await loadServices(host.settings.pspHome);
    const wanted = options.require?.map(({ service }) => service.toLowerCase());
    // There is no signal here: after Ctrl-C the login must still be judged and saved.
    health = await probeHealth(
      { setup, services, previous, wanted },
      {
        timeoutMs: PROBE_TIMEOUT_MS,
        beforeRequest: () => held.lease.assertHeld(),
        session: () => session,
        async save(more) {
          session = applied(session, more);
        },
      },
      jar.runners ?? defaultRunners(setup, {}, host),
    );
  } catch (error) {
    failure = error;
    health = detectHealth({ cookies: session.cookies, setup, services, previous });
  }

  const read = worked && !jar.runners ? worked : await jar.read();
  if (jar.runners) {
    const byPsp = worked ? { ...read, base: worked.mine } : read;
    const spare = isDoubted(health) && (worked || options.unattended);
    session = applied(session, spare ? withoutDeletions(byPsp) : byPsp);
  }
  if (!health.rotates && hasRotated(stored, session)) health = { ...health, rotates: true };
  return { health, read, change: replacing(stored, session), failure };
}
