import type { Commands, Event } from "webdriver-bidi-protocol";
import { ignoreCodes } from "../../base/errors.js";

/**
 * A WebDriver BiDi session, over any transport. `send` rejects with `browser_error` for a refusal,
 * `timeout` for no answer and `browser_disconnected` once the browser has gone, as RpcChannel does.
 */
export interface BidiConnection {
  send<Method extends keyof Commands>(
    method: Method,
    params: Commands[Method]["params"],
    timeoutMs?: number,
  ): Promise<Commands[Method]["returnType"]>;
  /** Returns the function that stops listening. The driver subscribes to what it needs. */
  on<Method extends Event["method"]>(
    event: Method,
    listener: (params: Extract<Event, { method: Method }>["params"]) => void,
  ): () => void;
  readonly browserVersion: string;
  /** The `moz:profile` capability, when Firefox runs on this machine. Origins are listed from it. */
  readonly profileFolder?: string;
  /** No page has run in this browser, so its folder is up to date. */
  readonly atRest?: boolean;
  readonly closed: Promise<void>;
  /** Ends a session of PSP's own, and only lets go of a borrowed one. Never throws. */
  close(): Promise<void>;
}

/** Undefined when the browser refuses. Any other failure is thrown on. */
export function unlessRefused<T>(work: Promise<T>): Promise<T | undefined> {
  return work.catch(ignoreCodes("browser_error"));
}
