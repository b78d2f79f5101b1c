import { PspError } from "../base/errors.js";
import { withDeadline } from "../system/deadline.js";

/** A reply or an event, in the shape that CDP and BiDi share. */
export interface Message {
  id?: number;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { message: string } | string;
  sessionId?: string;
}

export const DEFAULT_TIMEOUT_MS = 30_000;

// Unique across channels, since a reply does not always say which session it is for.
let lastId = 0;

export function browserError(method: string, reason: string): PspError {
  return new PspError(
    "browser_error",
    `The browser refused ${method}: ${reason}.`,
    "Try again; if it persists, run `psp doctor` and update the browser.",
  );
}

function noAnswer(method: string, timeoutMs: number): PspError {
  return new PspError(
    "timeout",
    `The browser did not answer ${method} within ${timeoutMs / 1000} s.`,
    "Close any dialog or frozen tab in the browser, and try again.",
  );
}

/** `work`, with a deadline. `what` names the request in the error. */
export function answerTo<T>(what: string, work: Promise<T>, ms: number = DEFAULT_TIMEOUT_MS): Promise<T> {
  return withDeadline(work, ms, () => noAnswer(what, ms));
}

export function disconnected(): PspError {
  return new PspError(
    "browser_disconnected",
    "The browser closed or crashed while PSP was working in it.",
    "Start the browser again and repeat the command.",
  );
}

/** Matches replies to requests, each with a deadline, and hands events to listeners. */
export class RpcChannel {
  readonly #pending = new Map<number, (outcome: Message | Error) => void>();
  readonly #listeners = new Map<string, Set<(params: never) => void>>();
  #failure: Error | undefined;

  constructor(private readonly write: (message: Message) => unknown) {}

  send(method: string, params: unknown = {}, timeoutMs: number = DEFAULT_TIMEOUT_MS): Promise<unknown> {
    if (this.#failure) return Promise.reject(this.#failure);
    const id = ++lastId;
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => settle(noAnswer(method, timeoutMs)), timeoutMs);
      const settle = (outcome: Message | Error): void => {
        clearTimeout(timer);
        this.#pending.delete(id);
        if (outcome instanceof Error) reject(outcome);
        else if (!outcome.error) resolve(outcome.result);
        else if (typeof outcome.error === "string") reject(browserError(method, outcome.error));
        else reject(browserError(method, outcome.error.message));
      };
      this.#pending.set(id, settle);
      Promise.resolve(this.write({ id, method, params })).catch(settle);
    });
  }

  /** Returns the function that stops listening. */
  on(event: string, listener: (params: never) => void): () => void {
    const listeners = this.#listeners.get(event) ?? new Set();
    this.#listeners.set(event, listeners.add(listener));
    return () => void listeners.delete(listener);
  }

  receive(message: Message): void {
    if (message.id !== undefined) this.#pending.get(message.id)?.(message);
    else
      for (const listener of [...(this.#listeners.get(message.method ?? "") ?? [])])
        listener(message.params as never);
  }

  /** Rejects every request, now and later. */
  fail(error: Error): void {
    this.#failure ??= error;
    for (const settle of [...this.#pending.values()]) settle(this.#failure);
  }
}
