import { fromBase64 } from "../base64.js";
import { PspError } from "../errors.js";
import { type Json, setOwn } from "../json.js";
import { classOf, isTagged, TAG, type Tagged, VIEW_TYPES } from "./tags.js";

/** Builds the types that only a browser has, or returns undefined for a tag that it does not know. */
type HostDecoder = (node: Tagged) => object | undefined;

const ERROR_TYPES = [Error, EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];

/** The inverse of `encodeValue`. An unportable part becomes null. Throws `invalid_session`. */
export function decodeValue(encoded: unknown, host?: HostDecoder): unknown {
  const graph = isTagged(encoded) && encoded[TAG] === "Graph" ? encoded : undefined;
  const built = new Map<number, unknown>();
  // Containers are made empty and filled later, which resolves cycles without recursion.
  const fills: (() => void)[] = [];
  const later = <T>(container: T, fill: (container: T) => void): T => {
    fills.push(() => fill(container));
    return container;
  };

  const assign = (target: object, entries: Json | undefined): void => {
    for (const [key, item] of pairs(entries)) setOwn(target, text(key), decode(item));
  };

  const follow = (index: number): unknown => {
    if (!built.has(index)) {
      const node = list(graph?.nodes)[index];
      if (node === undefined) throw new TypeError("no such node");
      built.set(index, decode(node));
    }
    return built.get(index);
  };

  const decodeTagged = (node: Tagged): unknown => {
    switch (node[TAG]) {
      case "Ref":
        return follow(count(node.index));
      case "Object":
        return later({}, (object) => assign(object, node.entries));
      case "Array":
        return later(new Array(count(node.length)), (array) => assign(array, node.entries));
      case "Map":
        return later(new Map(), (map) => {
          for (const [key, item] of pairs(node.entries)) map.set(decode(key), decode(item));
        });
      case "Set":
        return later(new Set(), (set) => {
          for (const item of list(node.values)) set.add(decode(item));
        });
      case "Boxed":
        return Object(decode(node.value));
      case "Error": {
        const error = new (ERROR_TYPES.find(({ name }) => name === node.name) ?? Error)(text(node.message));
        error.stack = node.stack === null ? undefined : text(node.stack);
        return later(error, () => {
          if (!("cause" in node)) return;
          Object.defineProperty(error, "cause", {
            value: decode(node.cause),
            writable: true,
            configurable: true,
          });
        });
      }
      default:
        return VIEW_TYPES.includes(node[TAG])
          ? decodeView(node, decode(node.buffer))
          : decodeLeaf(node, host);
    }
  };

  const decode = (item: unknown): unknown => {
    if (typeof item !== "object" || item === null) return item;
    if (isTagged(item)) return decodeTagged(item);
    if (Array.isArray(item)) {
      return later<unknown[]>([], (array) => {
        for (const child of item) array.push(decode(child));
      });
    }
    return later({}, (object) => assign(object, Object.entries(item)));
  };

  try {
    const root = decode(graph ? graph.root : encoded);
    for (const fill of fills) fill();
    return root;
  } catch {
    // The engine's own message may quote the value, so it is not kept as the cause.
    throw new PspError(
      "invalid_session",
      "An IndexedDB value is not in a known encoding.",
      "Capture the session again, or correct the value as docs/format.md describes.",
    );
  }
}

function decodeLeaf(node: Tagged, host: HostDecoder | undefined): unknown {
  switch (node[TAG]) {
    case "Undefined":
      return undefined;
    case "Unportable":
      return null;
    case "Number":
      if (!["NaN", "-0", "Infinity", "-Infinity"].includes(text(node.value))) throw new TypeError("number");
      return Number(node.value);
    case "BigInt":
      return BigInt(text(node.value));
    case "Date":
      return new Date(node.value === null ? Number.NaN : text(node.value));
    case "RegExp":
      return new RegExp(text(node.source), text(node.flags));
    case "ArrayBuffer": {
      const bytes = fromBase64(text(node.base64));
      if (node.maxByteLength === undefined) return bytes.buffer;
      const options = { maxByteLength: count(node.maxByteLength) };
      const buffer: ArrayBuffer = Reflect.construct(ArrayBuffer, [bytes.length, options]);
      new Uint8Array(buffer).set(bytes);
      return buffer;
    }
  }
  const value = host?.(node);
  if (value === undefined) throw new TypeError("unknown tag");
  return value;
}

function decodeView(node: Tagged, buffer: unknown): ArrayBufferView {
  if (classOf(Object(buffer)) !== "ArrayBuffer") throw new TypeError("buffer");
  const View: Uint8ArrayConstructor = Reflect.get(globalThis, node[TAG]);
  const length = count(node.byteLength) / (View.BYTES_PER_ELEMENT ?? 1);
  return new View(buffer as ArrayBuffer, count(node.byteOffset), length);
}

function text(value: unknown): string {
  if (typeof value !== "string") throw new TypeError("text");
  return value;
}

function count(value: unknown): number {
  if (typeof value !== "number" || !Number.isInteger(value) || value < 0) throw new TypeError("count");
  return value;
}

function list(value: unknown): unknown[] {
  if (!Array.isArray(value)) throw new TypeError("list");
  return value;
}

function pairs(value: unknown): unknown[][] {
  return list(value).map(list);
}
