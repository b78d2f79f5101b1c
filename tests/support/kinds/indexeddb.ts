export const INDEXEDDB_KINDS = [
  "IndexedDB: plain",
  "IndexedDB: Date, BigInt, undefined, NaN, -0, RegExp",
  "IndexedDB: Map and Set",
  "IndexedDB: buffers and typed arrays",
  "IndexedDB: Blob and File",
  "IndexedDB: cycles",
  "IndexedDB: array, Date and binary keys",
  "IndexedDB: unique and multiEntry indexes",
  "IndexedDB: key counter",
  "IndexedDB: empty database's version",
  "IndexedDB: extractable CryptoKey",
  "IndexedDB: non-extractable CryptoKey",
];

/** Runs in the page, so it uses nothing from outside itself. Checks come in the order of INDEXEDDB_KINDS. */
export async function indexedDbKinds({ action, marker }: { action: "plant" | "check"; marker: string }) {
  const done = (request: any) =>
    new Promise<any>((resolve, reject) => {
      request.onsuccess = request.oncomplete = () => resolve(request.result);
      request.onerror = request.onabort = () => reject(request.error);
    });
  const bytes = Uint8Array.from({ length: 256 }, (_, index) => index);
  const secret = new TextEncoder().encode(marker.padEnd(32, "k").slice(0, 32));
  const shared = { marker };
  const cycle: any = { first: shared, second: shared, list: [] };
  cycle.self = cycle;
  cycle.list.push(cycle.list, cycle);
  const values: Record<string, unknown> = {
    plain: { marker, number: 1.5, yes: true, nothing: null, list: [1, "two", { three: 3 }] },
    scalars: {
      marker,
      date: new Date(1700000000123),
      big: -(2n ** 70n),
      none: undefined,
      nan: NaN,
      zero: -0,
      pattern: /a.b/giu,
    },
    collections: {
      map: new Map<unknown, unknown>([
        [marker, 1],
        [{ key: 2 }, new Set([3])],
      ]),
      set: new Set([marker, 4]),
    },
    buffers: {
      buffer: bytes.buffer,
      text: new TextEncoder().encode(marker),
      floats: new Float64Array([1.5, -0]),
      bigs: new BigInt64Array([-5n]),
      window: new Int16Array(bytes.slice().buffer, 4, 3),
      view: new DataView(bytes.slice().buffer, 1, 5),
    },
    blobs: {
      blob: new Blob([marker, bytes], { type: "application/x-test" }),
      file: new File([marker], "naïve.txt", { type: "text/plain", lastModified: 1700000000000 }),
    },
    cycle,
    extractable: await crypto.subtle.importKey("raw", secret, "AES-GCM", true, ["encrypt", "decrypt"]),
    locked: await crypto.subtle.importKey("raw", secret, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]),
  };
  // In key order.
  const keys = [new Date(1700000000000), new Uint8Array([0, 255, 7]).buffer, [1, "a", [new Date(5)]]];
  const people = [
    { id: 1, email: `a@${marker}`, tags: ["red", "blue"] },
    { id: 2, email: `b@${marker}`, tags: ["blue"] },
  ];

  if (action === "plant") {
    const opening = indexedDB.open("kinds", 3);
    opening.onupgradeneeded = () => {
      opening.result.createObjectStore("values");
      opening.result.createObjectStore("keys");
      opening.result.createObjectStore("counter", { autoIncrement: true });
      const store = opening.result.createObjectStore("people", { keyPath: "id" });
      store.createIndex("email", "email", { unique: true });
      store.createIndex("tags", "tags", { multiEntry: true });
    };
    const db = await done(opening);
    const writing = db.transaction([...db.objectStoreNames], "readwrite");
    for (const [key, value] of Object.entries(values)) writing.objectStore("values").put(value, key);
    for (const [index, key] of keys.entries()) writing.objectStore("keys").put(`${marker}-${index}`, key);
    for (const person of people) writing.objectStore("people").put(person);
    for (const index of [1, 2, 3]) writing.objectStore("counter").add(`${marker}-${index}`);
    writing.objectStore("counter").delete(3);
    await done(writing);
    db.close();
    (await done(indexedDB.open("empty", 7))).close();
    return [];
  }

  /** A JSON form that shows every type, byte and shared reference. */
  async function shape(value: any, seen: unknown[] = []): Promise<unknown> {
    if (typeof value !== "object" || value === null)
      return [typeof value, Object.is(value, -0) ? "-0" : String(value)];
    if (seen.includes(value)) return ["reference", seen.indexOf(value)];
    seen.push(value);
    const parts: unknown[] = [Object.prototype.toString.call(value)];
    const add = (buffer: ArrayBufferLike) => parts.push([...new Uint8Array(buffer)]);
    if (value instanceof Date) parts.push(value.getTime());
    else if (value instanceof RegExp) parts.push(String(value));
    else if (value instanceof ArrayBuffer) add(value);
    else if (ArrayBuffer.isView(value)) parts.push(value.byteOffset, value.byteLength, add(value.buffer));
    else if (value instanceof Blob) {
      parts.push(
        value.type,
        (value as File).name,
        (value as File).lastModified,
        add(await value.arrayBuffer()),
      );
    } else if (value instanceof CryptoKey) {
      parts.push(value.type, value.extractable, value.algorithm.name, [...value.usages].sort());
      add(
        await (value.extractable
          ? crypto.subtle.exportKey("raw", value)
          : crypto.subtle.sign("HMAC", value, bytes)),
      );
    } else {
      const entries = value instanceof Map || value instanceof Set ? value.entries() : Object.entries(value);
      for (const [key, item] of entries) parts.push(await shape(key, seen), await shape(item, seen));
    }
    return parts;
  }
  const same = async (a: unknown, b: unknown) =>
    JSON.stringify(await shape(a)) === JSON.stringify(await shape(b));

  // Opening a database that is absent would create it.
  const listed = await indexedDB.databases();
  const open = (name: string, version: number) =>
    listed.some((db) => db.name === name && db.version === version) ? done(indexedDB.open(name)) : undefined;
  const [db, empty] = [await open("kinds", 3), await open("empty", 7)];
  const inStore = (name: string, check: (store: IDBObjectStore) => Promise<boolean>, mode = "readonly") =>
    db?.objectStoreNames.contains(name) ? check(db.transaction(name, mode).objectStore(name)) : false;
  const holds = (key: string) =>
    inStore("values", async (store) => same(await done(store.get(key)), values[key]));

  const results: boolean[] = [];
  for (const key of ["plain", "scalars", "collections", "buffers", "blobs", "cycle"])
    results.push(await holds(key));
  results.push(
    await inStore("keys", async (store) =>
      same(await Promise.all([done(store.getAllKeys()), done(store.getAll())]), [
        keys,
        keys.map((_, i) => `${marker}-${i}`),
      ]),
    ),
    await inStore("people", async (store) => {
      const indexes = [...store.indexNames].map((name) => store.index(name));
      const layout = indexes.map((index) => [index.name, index.keyPath, index.unique, index.multiEntry]);
      const expected = [
        ["email", "email", true, false],
        ["tags", "tags", false, true],
      ];
      if (JSON.stringify([store.keyPath, layout]) !== JSON.stringify(["id", expected])) return false;
      return same(await done(store.index("tags").getAll("blue")), people);
    }),
    await inStore(
      "counter",
      async (store) => {
        if (!store.autoIncrement) return false;
        const [held, next] = await Promise.all([done(store.getAllKeys()), done(store.add("probe"))]);
        // An abort takes back the record and the counter's step.
        await new Promise((aborted) => {
          store.transaction.onabort = aborted;
          store.transaction.abort();
        });
        return same([held, next], [[1, 2], 4]);
      },
      "readwrite",
    ),
    empty?.objectStoreNames.length === 0,
    await holds("extractable"),
    await holds("locked"),
  );
  db?.close();
  empty?.close();
  return results;
}
