import { decodeValue } from "../base/codec/decode.js";
import type { DatabaseSchema, PrepareRequest, PutRequest, Refusal, StoreSchema } from "./api.js";
import { errorName, failure } from "./errors.js";
import { decodeStored } from "./host-values.js";
import { completion, openExisting, result, schemaOf } from "./idb.js";

// A page that is asked to let go of a database does so at once, or never.
const BLOCKED_MS = 2000;

interface Kept {
  store: string;
  key: IDBValidKey;
  value: unknown;
}

let current: IDBDatabase | undefined;

function opened(): IDBDatabase {
  if (!current) throw failure("InvalidStateError");
  return current;
}

export async function prepareDatabase({ schema, keep }: PrepareRequest): Promise<void> {
  current?.close();
  current = await openExisting(schema.name);
  const kept = current ? await readKept(current, keep) : [];
  // With the same schema no upgrade is needed, so a page that holds the database open is no obstacle.
  if (!current || shape(schemaOf(current)) !== shape(schema)) {
    const version = current?.version;
    current?.close();
    if (version !== undefined) await remove(schema, version);
    current = await create(schema);
  }
  if (schema.stores.length === 0) return;

  const transaction = current.transaction(Array.from(current.objectStoreNames), "readwrite");
  for (const { name, nextKey } of schema.stores) {
    const store = transaction.objectStore(name);
    store.clear();
    if (store.autoIncrement && nextKey !== undefined && nextKey > 1) raiseCounter(store, nextKey - 1);
  }
  for (const { store, key, value } of kept) write(transaction.objectStore(store), "put", key, value);
  await completion(transaction);
}

/** A non-extractable key that is already here could never be put back, so it must outlive the restore. */
async function readKept(database: IDBDatabase, keep: PrepareRequest["keep"]): Promise<Kept[]> {
  const kept: Kept[] = [];
  for (const { store, key: encoded } of keep.filter((item) =>
    database.objectStoreNames.contains(item.store),
  )) {
    const key = decodeValue(encoded) as IDBValidKey;
    const value: unknown = await result(database.transaction(store).objectStore(store).get(key));
    if (value !== undefined) kept.push({ store, key, value });
  }
  return kept;
}

function shape({ version, stores }: DatabaseSchema): string {
  const store = ({ name, keyPath, autoIncrement, indexes }: StoreSchema): string => {
    const indexShapes = indexes.map((index) =>
      JSON.stringify([index.name, index.keyPath, index.unique, index.multiEntry]),
    );
    return JSON.stringify([name, keyPath, autoIncrement, indexShapes.sort()]);
  };
  return JSON.stringify([version, stores.map(store).sort()]);
}

/**
 * A blocked deletion cannot be withdrawn, and would delete the database later. So a harmless upgrade goes first.
 * It also tries the new stores, so that no database is deleted for one that cannot be made.
 */
async function remove({ name, stores }: DatabaseSchema, version: number): Promise<void> {
  const dryRun = indexedDB.open(name, version + 1);
  let possible = false;
  dryRun.onupgradeneeded = () => {
    createStores(
      dryRun.result,
      stores.map((store) => ({ ...store, name: `psp trial ${store.name}` })),
    );
    possible = true;
    dryRun.transaction?.abort();
  };
  await unlessBlocked(dryRun).catch((error: unknown) => {
    if (errorName(error) !== "AbortError") throw error;
  });
  if (!possible) throw failure("SchemaError");
  await unlessBlocked(indexedDB.deleteDatabase(name));
}

function create({ name, version, stores }: DatabaseSchema): Promise<IDBDatabase> {
  const request = indexedDB.open(name, version);
  request.onupgradeneeded = () => createStores(request.result, stores);
  return unlessBlocked(request);
}

function createStores(database: IDBDatabase, stores: StoreSchema[]): void {
  for (const { name, keyPath, autoIncrement, indexes } of stores) {
    const store = database.createObjectStore(name, { keyPath, autoIncrement });
    for (const { name: indexName, keyPath: path, unique, multiEntry } of indexes) {
      store.createIndex(indexName, path, { unique, multiEntry });
    }
  }
}

function unlessBlocked(request: IDBOpenDBRequest): Promise<IDBDatabase> {
  return new Promise((resolve, reject) => {
    let timer: number | undefined;
    request.onblocked = () => {
      timer = setTimeout(() => reject(failure("BlockedError")), BLOCKED_MS);
    };
    result(request)
      .then(resolve, reject)
      .finally(() => clearTimeout(timer));
  });
}

/** Writing a key moves the counter past it, and deleting the record does not move it back. */
function raiseCounter(store: IDBObjectStore, key: number): void {
  const path = typeof store.keyPath === "string" ? store.keyPath.split(".") : [];
  write(
    store,
    "put",
    key,
    path.reduceRight<unknown>((inner, name) => ({ [name]: inner }), key),
  );
  store.delete(key);
}

function write(store: IDBObjectStore, how: "put" | "add", key: IDBValidKey, value: unknown): IDBRequest {
  return store.keyPath === null ? store[how](value, key) : store[how](value);
}

export async function putRecords(request: PutRequest): Promise<Refusal[]> {
  const refusals: Refusal[] = [];
  const decoded: { index: number; key: IDBValidKey; value: unknown }[] = [];
  for (const [index, record] of request.records.entries()) {
    try {
      const key = (typeof record.key === "object" ? decodeValue(record.key) : record.key) as IDBValidKey;
      decoded.push({ index, key, value: await decodeStored(record.value) });
    } catch (error) {
      refusals.push({ index, error: errorName(error) });
    }
  }

  const transaction = opened().transaction(request.store, "readwrite", { durability: "relaxed" });
  const store = transaction.objectStore(request.store);
  const indexOf = new Map<EventTarget | null, number>();
  transaction.onerror = (event) => {
    // Without this, one refused record would abort all the others.
    event.preventDefault();
    const error = errorName((event.target as IDBRequest).error);
    if (!(request.ifAbsent && error === "ConstraintError"))
      refusals.push({ index: indexOf.get(event.target) ?? 0, error });
  };
  for (const { index, key, value } of decoded) {
    try {
      indexOf.set(write(store, request.ifAbsent ? "add" : "put", key, value), index);
    } catch (error) {
      refusals.push({ index, error: errorName(error) });
    }
  }
  await completion(transaction);
  return refusals;
}

export async function finishDatabase(): Promise<{ store: string; count: number }[]> {
  const database = opened();
  const count = async (store: string): Promise<{ store: string; count: number }> => ({
    store,
    count: await result(database.transaction(store).objectStore(store).count()),
  });
  return Promise.all(Array.from(database.objectStoreNames, count)).finally(() => database.close());
}
