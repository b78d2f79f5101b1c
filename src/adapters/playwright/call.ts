import { messageOf, PspError } from "../../base/errors.js";
import { answerTo, browserError, disconnected } from "../../driver/rpc.js";
import type { Context } from "./shapes.js";

export function isGone(context: Context): boolean {
  const browser = context.browser();
  return context.isClosed?.() ?? (browser !== null && !browser.contexts().includes(context));
}

/** One call to Playwright, with a deadline. Its errors quote URLs and values, so only a network code is kept. */
export function call<T>(context: Context, name: string, work: Promise<T>, timeoutMs?: number): Promise<T> {
  return answerTo(name, work, timeoutMs).catch((error: unknown) => {
    if (error instanceof PspError) throw error;
    if (isGone(context)) throw disconnected();
    throw browserError(name, reasonOf(error));
  });
}

export function reasonOf(error: unknown): string {
  if (error instanceof Error && error.name === "TimeoutError") return "no answer in time";
  return /\b(net::ERR|NS_ERROR)_[A-Z_]+/.exec(messageOf(error))?.[0] ?? "Playwright reported an error";
}
