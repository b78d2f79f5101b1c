import type { StorageKind } from "../session/schema.js";
import type { Part, ReadOptions } from "./api.js";
import { readCaches } from "./caches.js";
import { readPermissions } from "./context.js";
import { errorName } from "./errors.js";
import { readDatabases } from "./idb-read.js";
import { readFiles } from "./opfs.js";
import { readWebStorage } from "./web-storage.js";
import { readWorkers } from "./workers.js";

// Small origins go in one answer, and large ones in answers of about this size.
const RECORDS_PER_ANSWER = 1000;
const BASE64_PER_RECORD = 2000;

let answers: AsyncGenerator<Part[], Part[] | undefined> | undefined;

/** Calls may overlap: a generator serves them in order. */
export async function readArea(options: ReadOptions): Promise<{ parts: Part[]; done: boolean }> {
  answers ??= gather(readParts(options));
  const { value = [], done = false } = await answers.next();
  return { parts: value, done };
}

async function* gather(parts: AsyncGenerator<Part>): AsyncGenerator<Part[], Part[]> {
  let answer: Part[] = [];
  let weight = 0;
  for await (const part of parts) {
    answer.push(part);
    weight += weightOf(part);
    if (weight < RECORDS_PER_ANSWER) continue;
    yield answer;
    [answer, weight] = [[], 0];
  }
  return answer;
}

function weightOf(part: Part): number {
  if (part.type === "records") return part.records.length;
  const base64 =
    part.type === "file" ? part.file.base64 : part.type === "cacheEntry" ? part.entry.response.base64 : "";
  return 1 + (base64?.length ?? 0) / BASE64_PER_RECORD;
}

async function* readParts(options: ReadOptions): AsyncGenerator<Part> {
  let allowance = options.maxFileBytes;
  const reserve = (bytes: number): boolean => {
    if (bytes > allowance) return false;
    allowance -= bytes;
    return true;
  };
  const readers = [guarded("localStorage", readLocalStorage())];
  if (!options.onlyLocalStorage) {
    readers.push(guarded("indexedDB", readDatabases()));
    // A page that is not a secure context has none of these, and neither has a browser with them off.
    if (navigator.storage?.getDirectory !== undefined) readers.push(guarded("opfs", readFiles(reserve)));
    if ("caches" in globalThis) readers.push(guarded("cacheStorage", readCaches(reserve)));
    if ("serviceWorker" in navigator) readers.push(guarded("serviceWorkers", readWorkers()));
    readers.push(nameBuckets());
  }

  // Most kinds are empty on most origins, so all are asked at once rather than in turn.
  const granted = options.permissions && isSecureContext ? readPermissions() : undefined;
  const started = readers.map((reader) => ({ reader, first: reader.next() }));
  for (const { reader, first } of started) {
    const { value, done } = await first;
    if (!done) yield value;
    yield* reader;
  }
  if (granted) yield { type: "permissions", permissions: await granted };
}

async function* readLocalStorage(): AsyncGenerator<Part> {
  yield { type: "localStorage", entries: readWebStorage("localStorage") };
}

async function* nameBuckets(): AsyncGenerator<Part> {
  const { storageBuckets } = navigator as { storageBuckets?: { keys(): Promise<string[]> } };
  for (const name of (await storageBuckets?.keys().catch(() => [])) ?? []) yield { type: "bucket", name };
}

async function* guarded(kind: StorageKind, parts: AsyncGenerator<Part>): AsyncGenerator<Part> {
  try {
    yield* parts;
  } catch (error) {
    yield { type: "failed", kind, error: errorName(error) };
  }
}
