import type { DatabaseSchema } from "./api.js";
import { within } from "./errors.js";

// A request to open waits behind any blocked upgrade or deletion, and nothing tells it so.
const OPEN_TIMEOUT_MS = 10_000;

export function result<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

export function completion(transaction: IDBTransaction): Promise<void> {
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve();
    transaction.onabort = () => reject(transaction.error);
  });
}

/** Opens a database at the version that it has. One that does not exist is not created. */
export async function openExisting(name: string): Promise<IDBDatabase | undefined> {
  const request = indexedDB.open(name);
  let absent = false;
  request.onupgradeneeded = () => {
    absent = true;
    request.transaction?.abort();
  };
  try {
    const database = await within(OPEN_TIMEOUT_MS, result(request), "BlockedError");
    // The site's own upgrade must never wait for PSP.
    database.onversionchange = () => database.close();
    return database;
  } catch (error) {
    if (absent) return undefined;
    throw error;
  }
}

export function schemaOf(database: IDBDatabase): DatabaseSchema {
  const names = Array.from(database.objectStoreNames);
  // A transaction over no stores is an error.
  const transaction = names.length > 0 ? database.transaction(names) : undefined;
  const stores = names.map((name) => {
    const store = (transaction as IDBTransaction).objectStore(name);
    const indexes = Array.from(store.indexNames, (indexName) => {
      const { keyPath, unique, multiEntry } = store.index(indexName);
      return { name: indexName, keyPath, unique, multiEntry };
    });
    return { name, keyPath: store.keyPath, autoIncrement: store.autoIncrement, indexes };
  });
  return { name: database.name, version: database.version, stores };
}
