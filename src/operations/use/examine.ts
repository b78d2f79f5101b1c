import type { Health } from "../../contract/manifest.js";
import { probeHealth } from "../../health/probe.js";
import type { StateChange } from "../../health/runner.js";
import { loadServices } from "../../health/services.js";
import { defaultRunners } from "../named/check.js";
import type { Held } from "../named/open-store.js";
import type { Host } from "../options.js";
import { applied, replacing, rotated } from "./changes.js";
import type { Jar } from "./jar.js";
import type { UseOptions } from "./options.js";

const PROBE_TIMEOUT_MS = 20_000;

export interface Examined {
  health: Health;
  /** As read from the jar, to hand to `jar.saved`. */
  read: StateChange;
  /** The same, with whatever the probes themselves rotated. This is what to write back. */
  change: StateChange;
}

/** Probes the login in a jar and reads it, in the order that keeps what a probe rotates. It stores nothing. */
export async function examine(held: Held, jar: Jar, { require }: UseOptions, host: Host): Promise<Examined> {
  const { session: stored, setup, health: previous } = held.stored;
  const services = await loadServices(host.settings.pspHome);
  const subject = { setup, services, previous, wanted: require?.map(({ service }) => service.toLowerCase()) };
  // There is no signal here: after Ctrl-C the login must still be judged and saved.
  const context = { timeoutMs: PROBE_TIMEOUT_MS, beforeRequest: () => held.lease.assertHeld() };

  if (jar.runners) {
    const health = await probeHealth(
      subject,
      { ...context, session: () => stored, save: async () => {} },
      jar.runners,
    );
    const read = await jar.read();
    const rotates = health.rotates || rotated(stored, applied(stored, read)).length > 0;
    return { health: rotates ? { ...health, rotates } : health, read, change: read };
  }

  const read = await jar.read();
  let session = applied(stored, read);
  const save = async (more: StateChange): Promise<void> => {
    session = applied(session, more);
  };
  const health = await probeHealth(
    subject,
    { ...context, session: () => session, save },
    defaultRunners(setup, {}, host),
  );
  return { health, read, change: replacing(stored, session) };
}
