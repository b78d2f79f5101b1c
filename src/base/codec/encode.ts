import { toBase64 } from "../base64.js";
import type { Json } from "../json.js";
import { classOf, TAG, type Tagged, unportable, VIEW_TYPES } from "./tags.js";

/** Encodes the types that only a browser has (Blob, CryptoKey), or returns undefined. */
type HostEncoder = (value: object, type: string) => Tagged | undefined;

// Deeper objects become graph nodes, which keeps any value inside the file's nesting limit.
const MAX_INLINE_DEPTH = 48;

/** A structured-clone value as JSON. Plain JSON comes back as the very same value. */
export function encodeValue(value: unknown, host?: HostEncoder): Json {
  if (isPlainTree(value, new Set(), 0)) return value as Json;

  const shared = findShared(value);
  const ids = new Map<object, number>();
  const encode = (item: unknown, depth: number): Json => {
    if (typeof item !== "object" || item === null) return encodePrimitive(item);
    if (!shared.has(item) && depth < MAX_INLINE_DEPTH) return inline(item, depth);
    if (!ids.has(item)) ids.set(item, ids.size);
    return { [TAG]: "Ref", index: ids.get(item) as number };
  };
  const inline = (item: object, depth: number): Json =>
    encodeObject(item, (child) => encode(child, depth + 1), host);

  const root = encode(value, 0);
  const nodes: Json[] = [];
  // Encoding a node may add more; a Map's iterator sees them.
  for (const item of ids.keys()) nodes.push(inline(item, 0));
  return nodes.length === 0 ? root : { [TAG]: "Graph", root, nodes };
}

function isPlainTree(value: unknown, seen: Set<object>, depth: number): boolean {
  if (typeof value === "string" || typeof value === "boolean" || value === null) return true;
  if (typeof value === "number") return Number.isFinite(value) && !Object.is(value, -0);
  if (typeof value !== "object" || depth >= MAX_INLINE_DEPTH || seen.has(value)) return false;
  seen.add(value);
  const plain = Array.isArray(value) ? isDense(value) : classOf(value) === "Object" && !(TAG in value);
  return plain && Object.values(value).every((item) => isPlainTree(item, seen, depth + 1));
}

function isDense(array: unknown[]): boolean {
  // An extra property can make up the count for a hole. Index keys come first, so the last key shows it.
  const keys = Object.keys(array);
  return keys.length === array.length && (keys.length === 0 || keys.at(-1) === String(array.length - 1));
}

/** The objects reached by more than one path, cycles included. */
function findShared(root: unknown): Set<object> {
  const seen = new Set<object>();
  const shared = new Set<object>();
  const stack: unknown[] = [root];
  while (stack.length > 0) {
    const item = stack.pop();
    if (typeof item !== "object" || item === null) continue;
    if (seen.has(item)) shared.add(item);
    else for (const child of childrenOf(item)) stack.push(child);
    seen.add(item);
  }
  return shared;
}

function childrenOf(value: object): Iterable<unknown> {
  if (ArrayBuffer.isView(value)) return [value.buffer];
  switch (classOf(value)) {
    case "Object":
    case "Array":
      return Object.values(value);
    case "Map":
      return [...(value as Map<unknown, unknown>)].flat();
    case "Set":
      return value as Set<unknown>;
    case "Error":
      return [(value as Error).cause];
    default:
      return [];
  }
}

function encodePrimitive(value: unknown): Json {
  switch (typeof value) {
    case "undefined":
      return { [TAG]: "Undefined" };
    case "bigint":
      return { [TAG]: "BigInt", value: value.toString() };
    case "number":
      if (Object.is(value, -0)) return { [TAG]: "Number", value: "-0" };
      return Number.isFinite(value) ? value : { [TAG]: "Number", value: String(value) };
    case "function":
    case "symbol":
      return unportable(typeof value);
    default:
      return value as Json;
  }
}

function encodeObject(value: object, encode: (child: unknown) => Json, host: HostEncoder | undefined): Json {
  const type = classOf(value);
  const entries = (): [string, Json][] => Object.entries(value).map(([key, item]) => [key, encode(item)]);
  switch (type) {
    case "Object":
      return TAG in value ? { [TAG]: "Object", entries: entries() } : Object.fromEntries(entries());
    case "Array": {
      const array = value as unknown[];
      return isDense(array)
        ? array.map(encode)
        : { [TAG]: "Array", length: array.length, entries: entries() };
    }
    case "Date": {
      const date = value as Date;
      return { [TAG]: "Date", value: Number.isNaN(date.getTime()) ? null : date.toISOString() };
    }
    case "RegExp":
      return { [TAG]: "RegExp", source: (value as RegExp).source, flags: (value as RegExp).flags };
    case "Map":
      return { [TAG]: "Map", entries: [...(value as Map<unknown, unknown>)].map((pair) => pair.map(encode)) };
    case "Set":
      return { [TAG]: "Set", values: [...(value as Set<unknown>)].map(encode) };
    case "Boolean":
    case "Number":
    case "String":
    case "BigInt":
      return { [TAG]: "Boxed", value: encodePrimitive(value.valueOf()) };
    case "ArrayBuffer": {
      const buffer = value as ArrayBuffer & { resizable?: boolean; maxByteLength: number };
      const base64 = toBase64(new Uint8Array(buffer));
      return { [TAG]: type, base64, ...(buffer.resizable && { maxByteLength: buffer.maxByteLength }) };
    }
    case "Error": {
      const error = value as Error;
      const cause = Object.hasOwn(error, "cause") && { cause: encode(error.cause) };
      return { [TAG]: type, name: error.name, message: error.message, stack: error.stack ?? null, ...cause };
    }
  }
  if (VIEW_TYPES.includes(type)) {
    const { buffer, byteOffset, byteLength } = value as ArrayBufferView;
    return { [TAG]: type, buffer: encode(buffer), byteOffset, byteLength };
  }
  return host?.(value, type) ?? unportable(type);
}
