import { connectCdp } from "../src/driver/cdp/connect.js";

// The workloads' one database as JSON text, a thousand records or one binary at a time.
const READER = `globalThis.batches = (async function* () {
  const result = (request) => new Promise((done) => (request.onsuccess = () => done(request.result)));
  const database = await result(indexedDB.open("app"));
  const store = (name) => database.transaction(name).objectStore(name);
  for (let rows = [{ id: -1 }]; rows.length > 0; yield JSON.stringify(rows))
    rows = await result(store("records").getAll(IDBKeyRange.lowerBound(rows.at(-1).id, true), 1000));
  for (const bytes of await result(store("binaries").getAll())) yield JSON.stringify(bytes.toBase64());
})()`;

/**
 * The least that any tool must do: open an empty page on each origin, two at a time. With `records`, it
 * also fetches the database as plain JSON, with no keys, types, password check or checksum.
 */
export async function floor(wsUrl: string, origins: string[], records: boolean) {
  const browser = await connectCdp(new URL(wsUrl));
  const queue = origins.values();
  const kept: unknown[] = [];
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
      await page.send("Runtime.evaluate", { expression: records ? READER : "0" });
      const fetchBatches = async () => {
        const next = { expression: "batches.next().then(({ value }) => value)", awaitPromise: true };
        while (true) {
          const { value } = (await page.send("Runtime.evaluate", next)).result;
          if (value === undefined) return;
          kept.push(JSON.parse(value));
        }
      };
      if (records) await Promise.all([fetchBatches(), fetchBatches(), fetchBatches()]);
    }
  };
  await Promise.all(origins.slice(0, 2).map(lane));
  await browser.close();
  return kept.flat().length;
}
