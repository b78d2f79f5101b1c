import { PspError } from "../../base/errors.js";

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

/** Settles at a framework's closing event. `stop` takes the listener off again. */
export function watchClosing(emitter: Emitter, event: string): { gone: Promise<void>; stop(): void } {
  let stop = (): void => {};
  const gone = new Promise<void>((resolve) => {
    stop = () => {
      emitter.off(event, stop);
      resolve();
    };
    emitter.on(event, stop);
  });
  return { gone, stop };
}
