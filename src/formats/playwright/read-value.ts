import { fromBase64 } from "../../base/base64.js";
import { isRecord, setOwn } from "../../base/json.js";

/** Playwright's short names for typed arrays. */
export const TYPED_ARRAYS = new Map<string, new (buffer: ArrayBuffer) => ArrayBufferView>([
  ["i8", Int8Array],
  ["ui8", Uint8Array],
  ["ui8c", Uint8ClampedArray],
  ["i16", Int16Array],
  ["ui16", Uint16Array],
  ["i32", Int32Array],
  ["ui32", Uint32Array],
  ["f32", Float32Array],
  ["f64", Float64Array],
  ["bi64", BigInt64Array],
  ["bui64", BigUint64Array],
]);

const CONSTANTS = new Map<unknown, unknown>([
  ["undefined", undefined],
  ["null", null],
  ["NaN", Number.NaN],
  ["Infinity", Number.POSITIVE_INFINITY],
  ["-Infinity", Number.NEGATIVE_INFINITY],
  ["-0", -0],
]);

interface ReadValue {
  value: unknown;
  /** It holds an empty object, which is also what Playwright writes for a Blob or a CryptoKey. */
  hasEmptyObject: boolean;
  /** It holds something that plain JSON cannot. */
  special: boolean;
}

/** A `valueEncoded` or `keyEncoded` of any release, or undefined when it is in no known encoding. */
export function readEncoded(encoded: unknown): ReadValue | undefined {
  const found = { hasEmptyObject: false, special: false };
  const containers = new Map<unknown, unknown>();

  const container = (tag: unknown, items: unknown[], id: unknown): unknown => {
    const made = tag === "a" ? [] : tag === "o" ? {} : tag === "m" ? new Map() : new Set();
    containers.set(id, made);
    if (tag === "a") for (const item of items) (made as unknown[]).push(read(item));
    else if (tag === "s") for (const item of items) (made as Set<unknown>).add(read(item));
    else if ((tag !== "o" && tag !== "m") || items.length % 2 === 1) throw new TypeError("container");
    else {
      for (let index = 0; index < items.length; index += 2) {
        if (made instanceof Map) made.set(read(items[index]), read(items[index + 1]));
        else setOwn(made, text(items[index]), read(items[index + 1]));
      }
    }
    found.hasEmptyObject ||= tag === "o" && items.length === 0;
    found.special ||= tag === "m" || tag === "s";
    return made;
  };

  const read = (node: unknown): unknown => {
    // Current releases tag a list, and number containers in the order that they appear.
    if (Array.isArray(node)) return container(node[0], node.slice(1), containers.size + 1);
    if (!isRecord(node)) return node;
    // Older releases give each container an id, and list an object's fields as { k, v }.
    if (Array.isArray(node.a)) return container("a", node.a, node.id);
    if (Array.isArray(node.o))
      return container(
        "o",
        node.o.flatMap(({ k, v }) => [k, v]),
        node.id,
      );
    found.special ||= node.v !== "null";
    if (!("ref" in node)) return readLeaf(node);
    if (!containers.has(node.ref)) throw new TypeError("reference");
    return containers.get(node.ref);
  };

  try {
    return { value: read(encoded), ...found };
  } catch {
    // The caller reports the record. The engine's own message might quote its value.
    return undefined;
  }
}

function readLeaf(node: Record<string, unknown>): unknown {
  if (CONSTANTS.has(node.v)) return CONSTANTS.get(node.v);
  if ("d" in node) return new Date(node.d === null ? Number.NaN : text(node.d));
  if ("bi" in node) return BigInt(text(node.bi));
  if (isRecord(node.r)) return new RegExp(text(node.r.p), text(node.r.f));
  if (isRecord(node.ab)) return fromBase64(text(node.ab.b)).buffer;
  if (isRecord(node.e))
    return Object.assign(new Error(text(node.e.m)), { name: text(node.e.n), stack: text(node.e.s) });
  const View = isRecord(node.ta) ? TYPED_ARRAYS.get(text(node.ta.k)) : undefined;
  if (!View || !isRecord(node.ta)) throw new TypeError("leaf");
  return new View(fromBase64(text(node.ta.b)).buffer);
}

function text(value: unknown): string {
  if (typeof value !== "string") throw new TypeError("text");
  return value;
}
