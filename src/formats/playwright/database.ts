import { hasCode } from "../../base/errors.js";
import type { Report } from "../../base/report.js";
import { addLoss } from "../../session/loose.js";
import { isValidKey, keyAt } from "../../session/loose-database.js";
import type { PSPIndexedDB, PSPObjectStore, PSPRecord } from "../../session/schema.js";
import { type WrittenValue, writeEncoded } from "./write-value.js";

type KeyPathFields = { keyPath?: string; keyPathArray?: string[] };
type PlaywrightRecord = { key?: unknown; keyEncoded?: unknown; value?: unknown; valueEncoded?: unknown };

export interface PlaywrightDatabase {
  name: string;
  version: number;
  stores: (KeyPathFields & {
    name: string;
    autoIncrement: boolean;
    indexes: (KeyPathFields & { name: string; unique: boolean; multiEntry: boolean })[];
    records: PlaywrightRecord[];
  })[];
}

function keyPathFields(keyPath: PSPObjectStore["keyPath"]): KeyPathFields {
  if (keyPath === null) return {};
  return Array.isArray(keyPath) ? { keyPathArray: keyPath } : { keyPath };
}

export function toPlaywrightDatabase(database: PSPIndexedDB, report: Report): PlaywrightDatabase {
  const stores = database.objectStores.map((store) => ({
    name: store.name,
    autoIncrement: store.autoIncrement,
    ...keyPathFields(store.keyPath),
    indexes: store.indexes.map(({ name, keyPath, unique, multiEntry }) => ({
      name,
      ...keyPathFields(keyPath),
      unique,
      multiEntry,
    })),
    records: store.records.flatMap((record, index) => {
      const subject = `record ${index + 1} in IndexedDB ${database.name}/${store.name} of ${database.origin}`;
      const written = toRecord(record, store, subject, report);
      if (written) return written;
      // One record that cannot be added makes Playwright refuse the whole state.
      addLoss(
        report,
        "record_invalid",
        subject,
        "Its key or its value cannot be rebuilt from Playwright's file.",
      );
      report.moved.records -= 1;
      return [];
    }),
  }));
  return { name: database.name, version: database.version, stores };
}

function toRecord(
  record: PSPRecord,
  { keyPath }: PSPObjectStore,
  subject: string,
  report: Report,
): PlaywrightRecord | undefined {
  const value = written(record.value);
  // A store with a key path refuses a separate key.
  const key = keyPath === null ? written(record.key) : undefined;
  if (!value || !isValidKey(keyPath === null ? key?.value : keyAt(value.value, keyPath))) return undefined;
  if (value.lost.length > 0) {
    const reason = `Playwright cannot carry a part of it, which is left empty: ${value.lost.join(", ")}.`;
    addLoss(
      report,
      "value_not_portable",
      subject,
      reason,
      "Keep the PSP file, and load it with psp restore.",
    );
  }
  return {
    ...(key && (key.encoded === undefined ? { key: key.value } : { keyEncoded: key.encoded })),
    ...(value.encoded === undefined ? { value: value.value } : { valueEncoded: value.encoded }),
  };
}

function written(stored: unknown): WrittenValue | undefined {
  try {
    return writeEncoded(stored);
  } catch (error) {
    if (hasCode(error, "invalid_session")) return undefined;
    throw error;
  }
}
