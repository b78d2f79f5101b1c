import type { AppContext } from "../app/context.js";
import type { LoginSetup, Probe } from "../contract/setup.js";
import type { AddressGuard } from "../http/address-guard.js";
import type { SessionBrowser } from "../live/session-browser.js";
import type { TaskOptions } from "../system/task.js";
import { httpProbe } from "./http-probe.js";
import { judge } from "./judge.js";
import type { ProbeRunner, StateChange } from "./runner.js";

export interface OnDemand {
  runners: Record<Probe["kind"], ProbeRunner>;
  close(): Promise<void>;
}

/**
 * Runners that start a headless browser once a probe needs one, and save what each probe changed in
 * it. A kept profile always needs one, since only that profile may be able to prove the login.
 */
export function onDemandRunners(
  setup: LoginSetup,
  { signal, onProgress }: TaskOptions,
  app: AppContext,
): OnDemand {
  let live: SessionBrowser | undefined;
  const run: ProbeRunner = async (probe, context) => {
    if (!live && probe.kind === "http" && (app.serving || !setup.profilePath)) {
      const guard = app.serving?.guard;
      return (guard ? guardedProbe(guard) : httpProbe)(probe, context);
    }
    if (!live) {
      await context.beforeRequest();
      const { openSessionBrowser } = await import("../live/session-browser.js");
      // The probe's page stands in for the session's tabs: two pages could each spend the same token.
      const options = { headless: true, tabs: "none", signal, onProgress } as const;
      live = await openSessionBrowser({ session: context.session(), setup }, options, app);
    }
    let proven = false;
    try {
      const outcome = await live.runners[probe.kind](probe, context);
      proven = !("failure" in outcome) && judge(probe, outcome).status === "authenticated";
      return outcome;
    } finally {
      const change = await live.read({ quiet: true });
      await context.save(proven ? change : withoutDeletions(change));
      live.saved(change);
    }
  };
  return { runners: { http: run, browser: run }, close: async () => live?.close() };
}

/** Through the same filter as a browser, so that each redirect is checked where it really connects. */
function guardedProbe(guard: AddressGuard): ProbeRunner {
  return async (probe, context) => {
    const { startProxyRelay } = await import("../http/proxy-relay.js");
    const filter = await startProxyRelay(context.proxy ? new URL(context.proxy) : undefined, guard);
    const outcome = await httpProbe(probe, { ...context, proxy: filter.url }).finally(filter.close);
    const refusal = filter.refusal();
    return refusal ? { failure: refusal.message } : outcome;
  };
}

/** Apps throw their tokens away at the first error. That must not turn an outage into a logout. */
export function withoutDeletions({ base, mine }: StateChange): StateChange {
  const tabs = mine.tabs.map((tab, index) => {
    const before = base.tabs[index];
    const count = ({ sessionStorage }: typeof tab): number =>
      sessionStorage.flatMap(({ entries }) => entries).length;
    return before?.url === tab.url && count(before) > count(tab) ? before : tab;
  });
  return { base, mine: { ...mine, tabs }, coverage: undefined };
}
