import { encodeValue } from "../base/codec/encode.js";
import { classOf, findTagged } from "../base/codec/tags.js";
import { isRecord } from "../base/json.js";
import type { Report } from "../base/report.js";
import { addLoss, type Fields, fieldsOf, listOf, looseBoolean } from "./loose.js";
import type { StateBuilder } from "./loose-storage.js";
import type { PSPIndex, PSPObjectStore, PSPRecord } from "./schema.js";

type KeyPath = PSPObjectStore["keyPath"];

/** A row's key and value as JavaScript values, or undefined when it cannot be read. */
export type RowReader = (row: unknown, place: string) => { key?: unknown; value: unknown } | undefined;

const plainRow: RowReader = (row) =>
  isRecord(row) && "value" in row && Object.keys(row).every((name) => name === "key" || name === "value")
    ? { key: row.key, value: row.value }
    : { value: row };

/** Adds an origin's databases, in the spec's shape, Playwright's or that of version 1. */
export function addDatabases(
  builder: StateBuilder,
  place: unknown,
  given: unknown,
  readRow = plainRow,
): void {
  const databases = listOf(fieldsOf(given)("databases") ?? given);
  const origin = databases.length > 0 ? builder.origin(place, "IndexedDB") : undefined;
  if (!origin) return;
  const { indexedDB } = builder.area(origin);
  for (const field of databases.map(fieldsOf)) {
    const name = field("name");
    const version = Number(typeof field("version") === "object" ? 0 : field("version"));
    const stores = listOf(field("objectstores", "stores")).map(fieldsOf);
    const subject = `IndexedDB ${typeof name === "string" ? name : "(nameless)"} of ${origin}`;
    const named = stores.every((store) => typeof store("name") === "string");
    if (typeof name !== "string" || !Number.isSafeInteger(version) || version < 1 || !named) {
      // A guessed schema would break the site's own upgrade code.
      const reason = "The source lacks its name, version or stores, so it cannot be rebuilt.";
      addLoss(
        builder.report,
        "storage_unreadable",
        subject,
        reason,
        "Capture it from the browser with psp capture.",
      );
    } else if (indexedDB.some((known) => known.name === name)) {
      addLoss(builder.report, "record_invalid", subject, "It is listed twice; the first is kept.");
    } else {
      const objectStores = stores.map((store) =>
        readStore(store, `IndexedDB ${name}/${store("name")} of ${origin}`, builder.report, readRow),
      );
      indexedDB.push({ origin, name, version, objectStores });
    }
  }
}

function readStore(field: Fields, place: string, report: Report, readRow: RowReader): PSPObjectStore {
  const keyPath = keyPathOf(field);
  const indexes = listOf(field("indexes", "indices"))
    .map(fieldsOf)
    .flatMap((index): PSPIndex | [] => {
      const name = index("name");
      const path = keyPathOf(index);
      if (typeof name !== "string" || path === null) {
        addLoss(report, "record_invalid", `an index of ${place}`, "It lacks a name or a key path.");
        return [];
      }
      const [unique, multiEntry] = [looseBoolean(index("unique")), looseBoolean(index("multientry"))];
      return { name, keyPath: path, unique: unique ?? false, multiEntry: multiEntry ?? false };
    });
  const records = listOf(field("records", "data")).flatMap((given, index): PSPRecord | [] => {
    const subject = `record ${index + 1} in ${place}`;
    // A session's own records may be handed back, and those are encoded already.
    if (readRow === plainRow && isEncodedRecord(given)) {
      return { key: given.key, value: given.value };
    }
    const row = readRow(given, subject);
    const key = keyPath === null ? row?.key : keyAt(row?.value, keyPath);
    if (row && isValidKey(key)) return { key: encodeValue(key), value: encodeValue(row.value) };
    addLoss(report, "record_invalid", subject, "Its key or its value is missing, or in no known encoding.");
    return [];
  });
  const autoIncrement = looseBoolean(field("autoincrement")) ?? false;
  return { name: String(field("name")), keyPath, autoIncrement, indexes, records };
}

function isEncodedRecord(row: unknown): row is PSPRecord {
  return isRecord(row) && "key" in row && "value" in row && findTagged(row).length > 0;
}

function keyPathOf(field: Fields): KeyPath {
  const path = field("keypatharray", "keypath");
  if (Array.isArray(path)) return path.every((part) => typeof part === "string") ? path : null;
  return typeof path === "string" ? path : null;
}

/** The key that a store with this key path finds in a value. */
export function keyAt(value: unknown, keyPath: string | string[]): unknown {
  if (Array.isArray(keyPath)) return keyPath.map((path) => keyAt(value, path));
  let item = value;
  for (const name of keyPath === "" ? [] : keyPath.split(".")) {
    item = Object.hasOwn(Object(item), name) ? Reflect.get(Object(item), name) : undefined;
  }
  return item;
}

export function isValidKey(key: unknown, parents: unknown[] = []): boolean {
  if (typeof key === "number") return !Number.isNaN(key);
  if (typeof key !== "object" || key === null) return typeof key === "string";
  if (Array.isArray(key))
    return !parents.includes(key) && key.every((part) => isValidKey(part, [...parents, key]));
  if (key instanceof Date) return !Number.isNaN(key.getTime());
  return ArrayBuffer.isView(key) || classOf(key) === "ArrayBuffer";
}
