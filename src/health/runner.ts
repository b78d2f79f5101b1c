import type { Probe } from "../contract/setup.js";
import type { PSPCoverage, PSPSession } from "../session/schema.js";
import type { State } from "../session/state.js";
import type { Answer } from "./answer.js";

/** What a jar began and ended with, and which places were read at the end. */
export interface StateChange {
  base: State;
  mine: State;
  coverage: PSPCoverage | undefined;
}

export interface ProbeContext {
  /** The session as it is now: `save` changes it. */
  session(): PSPSession;
  /** The session's proxy, with any credentials. */
  proxy?: string;
  timeoutMs: number;
  /** Call before each request. It throws if the login may no longer be spent. */
  beforeRequest(): Promise<void>;
  /** Call as soon as the site has changed any state, and before answering. */
  save(change: StateChange): Promise<void>;
}

/** A runner that gets no answer says why, with no secret. It throws only what `context` throws. */
export type ProbeRunner = (probe: Probe, context: ProbeContext) => Promise<Answer | { failure: string }>;

/** Where a live browser holds the jar, pass a runner on it for both kinds. */
export type ProbeRunners = Partial<Record<Probe["kind"], ProbeRunner>>;
