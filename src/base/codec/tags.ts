import { isRecord, type Json } from "../json.js";

/** The key that marks an encoded value. docs/format.md lists every tag. */
export const TAG = "$psp";

export type Tagged = { [TAG]: string; [field: string]: Json };

export const VIEW_TYPES: readonly string[] = [
  "DataView",
  "Int8Array",
  "Uint8Array",
  "Uint8ClampedArray",
  "Int16Array",
  "Uint16Array",
  "Int32Array",
  "Uint32Array",
  "Float16Array",
  "Float32Array",
  "Float64Array",
  "BigInt64Array",
  "BigUint64Array",
];

export function isTagged(value: unknown): value is Tagged {
  return isRecord(value) && Object.hasOwn(value, TAG);
}

/** The marker that replaces a value which cannot be copied out of its browser. */
export function unportable(type: string): Tagged {
  return { [TAG]: "Unportable", type };
}

/** Every tagged object within an encoded value, outermost first. */
export function findTagged(value: unknown, found: Tagged[] = []): Tagged[] {
  if (typeof value !== "object" || value === null) return found;
  if (isTagged(value)) found.push(value);
  for (const item of Array.isArray(value) ? value : Object.values(value)) findTagged(item, found);
  return found;
}

/** The built-in class of an object. Unlike `instanceof`, it works across realms. */
export function classOf(value: object): string {
  return Object.prototype.toString.call(value).slice(8, -1);
}
