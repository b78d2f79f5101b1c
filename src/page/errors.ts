import { PspError } from "../base/errors.js";
import type { Refusal } from "./api.js";

/** Only the name leaves the page: a message may quote a key or a value. */
export function errorName(error: unknown): string {
  if (error instanceof PspError) return "EncodingError";
  return String((error as Error | null)?.name ?? "Error");
}

export function failure(name: string): DOMException {
  return new DOMException("", name);
}

export function within<T>(ms: number, work: Promise<T>, name = "TimeoutError"): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(failure(name)), ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** Writes each item, so that one refusal does not cost the others. */
export async function writeEach<T>(items: T[], write: (item: T) => Promise<void>): Promise<Refusal[]> {
  const refusals: Refusal[] = [];
  for (const [index, item] of items.entries()) {
    await write(item).catch((error: unknown) => refusals.push({ index, error: errorName(error) }));
  }
  return refusals;
}
