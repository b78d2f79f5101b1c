import { setTimeout as delay } from "node:timers/promises";
import { PspError } from "../base/errors.js";

/** Rejects with `expired()` unless `work` settles within `ms`. The work itself is not stopped. */
export async function withDeadline<T>(work: Promise<T>, ms: number, expired: () => Error): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const deadline = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(expired()), timerMs(ms));
  });
  try {
    return await Promise.race([work, deadline]);
  } finally {
    clearTimeout(timer);
  }
}

/** What `event` gives, or undefined after `ms`. The wait does not keep the process alive. */
export function waitAtMost<T>(event: Promise<T>, ms: number): Promise<T | undefined> {
  return Promise.race([event, delay(ms, undefined, { ref: false })]);
}

export function cancelled(): PspError {
  return new PspError("cancelled", "The operation was cancelled.", "Run it again when you are ready.");
}

/** Rejects with `cancelled` as soon as `signal` aborts. The work itself is not stopped. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(cancelled());
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** Node fires a timer at once if it is set for more than about 24 days, `Infinity` included. */
export function timerMs(ms: number): number {
  return Math.min(Math.ceil(ms), 2 ** 31 - 1);
}

/** Aborts as soon as one of those that are given does. */
export function anySignal(...signals: (AbortSignal | undefined)[]): AbortSignal {
  return AbortSignal.any(signals.filter((signal) => signal !== undefined));
}
