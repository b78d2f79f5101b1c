import { PspError } from "../../base/errors.js";
import type { Driver } from "../../driver/driver.js";

export function hasMethods(value: unknown, ...names: string[]): boolean {
  const members = Object(value) as Record<string, unknown>;
  return names.every((name) => typeof members[name] === "function");
}

/** `what` is the caller's object, such as `Playwright context`. */
export function alreadyClosed(what: string): PspError {
  return new PspError(
    "browser_disconnected",
    `The ${what} has been closed.`,
    "Await capture or restore before you close it.",
  );
}

/** What a tab shows before anyone has sent it anywhere. chromedriver starts on `data:,`. */
export function isBlank(url: string): boolean {
  return /^$|^data:,$|^about:(blank|home|newtab)$|^\w+:\/\/(newtab|new-tab-page[\w-]*)\/$/.test(url);
}

export interface Emitter {
  on(event: string, listener: (params: never) => void): unknown;
  off(event: string, listener: (params: never) => void): unknown;
}

/** Opens a driver with `gone`, which settles at a framework's closing event. No listener outlives the driver. */
export async function watchingClose(
  emitter: Emitter,
  event: string,
  open: (gone: Promise<void>) => Promise<Driver>,
): Promise<Driver> {
  let stop = (): void => {};
  const gone = new Promise<void>((resolve) => {
    stop = () => {
      emitter.off(event, stop);
      resolve();
    };
    emitter.on(event, stop);
  });
  try {
    const driver = await open(gone);
    return { ...driver, close: () => driver.close().finally(stop) };
  } catch (error) {
    stop();
    throw error;
  }
}
