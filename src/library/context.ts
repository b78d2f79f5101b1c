import type { AppContext } from "../app/context.js";
import { setDebug } from "../system/debug.js";
import { readSettings } from "../system/settings.js";

/** Read at each call, so that a program may set its variables after importing PSP. */
export function appContext(): AppContext {
  setDebug(process.env);
  return { settings: readSettings(process.env) };
}

/** Where a program gives no listener, what it should know still goes somewhere. */
export function warn(message: string): void {
  process.emitWarning(message, "PSP");
}
