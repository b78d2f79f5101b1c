import type { Host } from "../operations/options.js";
import { readSettings } from "../system/settings.js";

/** Read at each call, so that a program may set its variables after importing PSP. */
export function host(): Host {
  return { settings: readSettings(process.env) };
}
