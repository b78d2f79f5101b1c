import type { ProtocolMapping } from "devtools-protocol/types/protocol-mapping.js";
import { PspError } from "../../base/errors.js";

type Commands = ProtocolMapping.Commands;
type Events = ProtocolMapping.Events;

/** A conversation with the browser or with one of its targets, over any transport. */
export interface CdpSession {
  send<Method extends keyof Commands>(
    method: Method,
    params?: Commands[Method]["paramsType"][0],
    timeoutMs?: number,
  ): Promise<Commands[Method]["returnType"]>;
  /** Returns the function that stops listening. */
  on<Event extends keyof Events>(event: Event, listener: (params: Events[Event][0]) => void): () => void;
}

export interface TargetSession extends CdpSession {
  detach(): Promise<void>;
}

export interface BrowserSession extends CdpSession {
  attach(targetId: string): Promise<TargetSession>;
  /** The session of an automatically attached target. Only a connection of PSP's own has these. */
  adopt?(sessionId: string): CdpSession;
  readonly closed: Promise<void>;
  close(): Promise<void>;
}

/** For `Target.setAutoAttach`: each new target gets a session on this connection, and waits to be let run. */
export const AUTO_ATTACH = { autoAttach: true, waitForDebuggerOnStart: true, flatten: true } as const;

export function targetGone(): PspError {
  return new PspError("browser_error", "The page closed or crashed.", "Try again.");
}

/** For clean-up, where a target or browser that has already gone is the wanted result. */
export function ignoreGone(): void {}
