import type { AppContext } from "../app/context.js";
import { hasCode, PspError } from "../base/errors.js";
import type { Health } from "../contract/manifest.js";
import type { LoginSetup, Probe } from "../contract/setup.js";
import { homeDomains, type Trail } from "../health/candidates.js";
import { detectHealth } from "../health/detect.js";
import { learnProbe } from "../health/learn.js";
import { Prober } from "../health/prober.js";
import { runProbes } from "../health/run-probes.js";
import { loadServices } from "../health/services.js";
import { hasRotated } from "../health/tokens.js";
import { withProbe } from "../named/setup.js";
import type { PSPSession } from "../session/schema.js";
import { registrableDomain } from "../session/site.js";
import type { Contents } from "../store/store.js";
import type { TaskOptions } from "../system/task.js";

export interface Verified extends Contents {
  health: Health;
  learned?: Probe;
  /** A probe of the session's own, or of the known service that it is for, says what it is worth. */
  hasProbe: boolean;
  warnings: string[];
}

/**
 * Probes a fresh login, first learning a probe if it has none. The browser that logged in is gone
 * by now, so this also shows that the captured state is enough. What the site rotates is in the result.
 */
export async function verifyLogin(
  captured: PSPSession,
  given: LoginSetup,
  trail: Trail,
  options: TaskOptions,
  app: AppContext,
): Promise<Verified> {
  const services = await loadServices(app.settings.pspHome);
  const home = homeDomains(trail);
  await using prober = new Prober({ session: captured, setup: given }, { signal: options.signal }, app);
  let setup = given;
  let health: Health;
  let learned: Probe | undefined;
  const warnings: string[] = [];
  const probedAtHome = (): boolean =>
    health.services.some(
      ({ site, evidence }) => evidence.kind === "probe" && home.includes(registrableDomain(site)),
    );
  try {
    options.onProgress?.({ step: "Checking the login" });
    health = await runProbes(prober, { probes: setup.probes });
    if (setup.probes.length === 0 && !(health.status === "authenticated" && probedAtHome())) {
      learned = await learnProbe(prober, trail, options);
      if (learned) {
        setup = withProbe(setup, learned, services);
        health = await runProbes(prober, { probes: setup.probes });
      }
    }
  } catch (error) {
    // The person's work is worth more than the check.
    if (!(error instanceof PspError) || hasCode(error, "cancelled")) throw error;
    warnings.push(`The login could not be checked: ${error.message}`);
    health = detectHealth({ cookies: prober.session.cookies, setup, services });
  }
  const { session } = prober;
  if (hasRotated(captured, session)) health = { ...health, rotates: true };
  return { session, setup, health, learned, warnings, hasProbe: setup.probes.length > 0 || probedAtHome() };
}
