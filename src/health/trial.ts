import type { AppContext } from "../app/context.js";
import type { Health } from "../contract/manifest.js";
import type { LoginSetup, Probe } from "../contract/setup.js";
import { mergeState } from "../session/merge.js";
import type { PSPSession } from "../session/schema.js";
import { stateOf, withState } from "../session/state.js";
import { cancelled } from "../system/deadline.js";
import type { TaskOptions } from "../system/task.js";
import type { Answer } from "./answer.js";
import { onDemandRunners } from "./on-demand.js";
import { probeHealth } from "./probe.js";
import type { ProbeContext } from "./runner.js";
import type { Service } from "./services.js";

const REQUEST_TIMEOUT_MS = 10_000;

/** A session that is not stored yet, probed just as `psp check` will probe it. It is the login's only jar. */
export interface Trial {
  /** With all that the site has rotated so far. */
  session(): PSPSession;
  /** Undefined if there was no answer. */
  ask(probe: Probe): Promise<Answer | undefined>;
  health(probes: LoginSetup["probes"], services: Service[]): Promise<Health>;
  close(): Promise<void>;
}

export function startTrial(
  first: PSPSession,
  setup: LoginSetup,
  options: TaskOptions,
  app: AppContext,
): Trial {
  let session = first;
  const { runners, close } = onDemandRunners(setup, { signal: options.signal }, app);
  const context: ProbeContext = {
    session: () => session,
    proxy: setup.proxy?.url,
    timeoutMs: REQUEST_TIMEOUT_MS,
    async beforeRequest() {
      if (options.signal?.aborted) throw cancelled();
    },
    async save({ base, mine, coverage }) {
      session = withState(session, mergeState(base, mine, stateOf(session), coverage));
    },
  };
  return {
    session: context.session,
    async ask(probe) {
      const outcome = await runners[probe.kind](probe, context);
      return "failure" in outcome ? undefined : outcome;
    },
    health: (probes, services) => probeHealth({ setup: { ...setup, probes }, services }, context, runners),
    close,
  };
}
