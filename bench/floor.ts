import { connectCdp } from "../src/driver/cdp/connect.js";
import type { BrowserSession, CdpSession } from "../src/driver/cdp/session.js";

// The least that any tool must do. It has no keys, types, password check, checksum or reading back.

/** A store's name, and some of its values: records, or binaries in base64. */
export type Batch = [store: "records" | "binaries", values: unknown[]];

const RESULT =
  "const result = (request) => new Promise((done) => (request.onsuccess = () => done(request.result)));";

// The workloads' one database as JSON text, a thousand records or one binary at a time.
const READER = `globalThis.batches = (async function* () {
  ${RESULT}
  const database = await result(indexedDB.open("app"));
  const store = (name) => database.transaction(name).objectStore(name);
  for (let rows = [{ id: -1 }]; rows.length > 0; yield JSON.stringify(["records", rows]))
    rows = await result(store("records").getAll(IDBKeyRange.lowerBound(rows.at(-1).id, true), 1000));
  for (const bytes of await result(store("binaries").getAll())) yield JSON.stringify(["binaries", [bytes.toBase64()]]);
})()`;

const WRITER = `(async () => {
  ${RESULT}
  const opening = indexedDB.open("app");
  opening.onupgradeneeded = () => {
    opening.result.createObjectStore("records", { keyPath: "id" });
    opening.result.createObjectStore("binaries", { autoIncrement: true });
  };
  return result(opening);
})()`;

const WRITE = `function (text) {
  const [name, values] = JSON.parse(text);
  const transaction = this.transaction(name, "readwrite", { durability: "relaxed" });
  const store = transaction.objectStore(name);
  for (const value of values) store.put(name === "binaries" ? Uint8Array.fromBase64(value) : value);
  return new Promise((done) => (transaction.oncomplete = () => done(values.length)));
}`;

const threeAtOnce = (lane: () => Promise<void>) => Promise.all([lane(), lane(), lane()]);

/** Opens an empty page on each origin, two at a time. */
async function onEachOrigin(
  browser: BrowserSession,
  origins: string[],
  work: (page: CdpSession) => Promise<unknown>,
) {
  const queue = origins.values();
  const lane = async () => {
    const { targetId } = await browser.send("Target.createTarget", {
      url: "about:blank",
      hidden: true,
      background: true,
    });
    const page = await browser.attach(targetId);
    page.on("Fetch.requestPaused", ({ requestId }) => {
      const responseHeaders = [{ name: "content-type", value: "text/html" }];
      page
        .send("Fetch.fulfillRequest", { requestId, responseCode: 200, responseHeaders, body: "" })
        .catch(() => {});
    });
    await page.send("Fetch.enable");
    for (const url of queue) {
      await page.send("Page.navigate", { url });
      await work(page);
    }
  };
  await Promise.all(origins.slice(0, 2).map(lane));
  await browser.close();
}

/** With `records`, it also fetches the database as plain JSON. */
export async function captureFloor(wsUrl: string, origins: string[], records: boolean) {
  const batches: Batch[] = [];
  await onEachOrigin(await connectCdp(new URL(wsUrl)), origins, async (page) => {
    await page.send("Runtime.evaluate", { expression: records ? READER : "0" });
    if (!records) return;
    await threeAtOnce(async () => {
      const next = { expression: "batches.next().then(({ value }) => value)", awaitPromise: true };
      while (true) {
        const { value } = (await page.send("Runtime.evaluate", next)).result;
        if (value === undefined) return;
        batches.push(JSON.parse(value));
      }
    });
  });
  return batches;
}

/** Also stores what `captureFloor` fetched, and returns how many values that was. */
export async function restoreFloor(wsUrl: string, origins: string[], batches: Batch[]) {
  const queue = batches.values();
  let written = 0;
  await onEachOrigin(await connectCdp(new URL(wsUrl)), origins, async (page) => {
    const expression = batches.length > 0 ? WRITER : "0";
    const { objectId } = (await page.send("Runtime.evaluate", { expression, awaitPromise: true })).result;
    await threeAtOnce(async () => {
      for (const batch of queue) {
        const call = { objectId, functionDeclaration: WRITE, arguments: [{ value: JSON.stringify(batch) }] };
        const { result } = await page.send("Runtime.callFunctionOn", { ...call, awaitPromise: true });
        written += result.value;
      }
    });
  });
  return written;
}
