import { toBase64 } from "../../base/base64.js";
import { decodeValue } from "../../base/codec/decode.js";
import { classOf, findTagged, TAG } from "../../base/codec/tags.js";
import type { Json } from "../../base/json.js";
import { TYPED_ARRAYS } from "./read-value.js";

// Leaves room for the levels above a value, within the limit on a file's nesting.
const MAX_DEPTH = 240;
const MAX_HOLES = 100_000;

export interface WrittenValue {
  /** The value itself, for finding its key. */
  value: unknown;
  /** Undefined when `value` is plain JSON, which Playwright takes as it is. */
  encoded?: Json;
  /** The kinds of part that Playwright cannot carry. */
  lost: string[];
}

/** A value in PSP's encoding, put into Playwright's. A part that it cannot carry becomes null. */
export function writeEncoded(stored: unknown): WrittenValue {
  // A value that only a browser can build, such as a Blob, becomes an empty object of that class.
  const value = decodeValue(stored, (node) => ({ [Symbol.toStringTag]: node[TAG] }));
  const unportable = findTagged(stored).filter((node) => node[TAG] === "Unportable");
  const lost = new Set(unportable.map(({ type }) => (typeof type === "string" ? type : "unportable value")));
  const ids = new Map<object, number>();
  let special = false;
  const mark = (node: Json): Json => {
    special = true;
    return node;
  };
  const omit = (what: string): Json => {
    lost.add(what);
    return mark({ v: "null" });
  };

  const write = (item: unknown, depth: number): Json => {
    if (item === null) return { v: "null" };
    if (item === undefined) return mark({ v: "undefined" });
    if (typeof item === "bigint") return mark({ bi: String(item) });
    if (Object.is(item, -0)) return mark({ v: "-0" });
    if (typeof item === "number" && !Number.isFinite(item)) return mark({ v: String(item) });
    if (typeof item !== "object") return item as Json;
    const id = ids.get(item);
    if (id !== undefined) return mark({ ref: id });
    if (depth > MAX_DEPTH) return omit("very deep nesting");
    const list = (tag: string, items: Iterable<unknown>): Json => {
      ids.set(item, ids.size + 1);
      return [tag, ...Array.from(items, (child) => write(child, depth + 1))];
    };
    if (item instanceof Map) return mark(list("m", [...item].flat()));
    if (item instanceof Set) return mark(list("s", item));
    if (Array.isArray(item)) {
      const count = Object.keys(item).length;
      if (item.length - count > MAX_HOLES) return omit("sparse array");
      if (count !== item.length) omit("an array's holes or named properties");
      return list("a", item);
    }
    if (classOf(item) === "Object") {
      if (Object.hasOwn(item, "__proto__")) omit("a __proto__ field");
      return list(
        "o",
        Object.entries(item)
          .filter(([key]) => key !== "__proto__")
          .flat(),
      );
    }
    if (item instanceof Error && "cause" in item) omit("an error's cause");
    const leaf = writeLeaf(item);
    return leaf ? mark(leaf) : omit(classOf(item));
  };

  const encoded = write(value, 0);
  return { value, encoded: special ? encoded : undefined, lost: [...lost] };
}

function writeLeaf(item: object): Json | undefined {
  if (item instanceof Date) return { d: item.toJSON() ?? "Invalid Date" };
  if (item instanceof RegExp) return { r: { p: item.source, f: item.flags } };
  if (item instanceof Error) return { e: { n: item.name, m: item.message, s: item.stack ?? "" } };
  if (item instanceof ArrayBuffer) return { ab: { b: toBase64(new Uint8Array(item)) } };
  const [k] = [...TYPED_ARRAYS].find(([, View]) => item instanceof View) ?? [];
  if (!k || !ArrayBuffer.isView(item)) return undefined;
  return { ta: { b: toBase64(new Uint8Array(item.buffer, item.byteOffset, item.byteLength)), k } };
}
