// Each function runs in a page, so it uses nothing from outside itself.

export type Entries = [key: string, value: string][];
type Area = "localStorage" | "sessionStorage";

export function writeEntries({ area, entries }: { area: Area; entries: Entries }) {
  for (const [key, value] of entries) window[area].setItem(key, value);
}

export function hasEntries({ area, entries }: { area: Area; entries: Entries }) {
  return entries.every(([key, value]) => window[area].getItem(key) === value);
}

/** The Cookie header that the server receives for `path`. */
export async function receivedCookies(path: string) {
  return (await fetch(path)).text();
}

export async function plantFiles(marker: string) {
  const body = new Blob([marker, new Uint8Array([0, 128, 255])]);
  const headers = { "content-type": "application/x-test", "x-token": marker };
  await (await caches.open("kinds")).put(
    "/cached?q=1",
    new Response(body, { status: 203, statusText: "Kept", headers }),
  );
  const folder = await (await navigator.storage.getDirectory()).getDirectoryHandle("folder", {
    create: true,
  });
  const writer = await (await folder.getFileHandle("token.bin", { create: true })).createWritable();
  await writer.write(body);
  await writer.close();
}

export async function checkFiles(marker: string) {
  const expected = [...new TextEncoder().encode(marker), 0, 128, 255].join();
  const matches = async (body: Blob | Response) =>
    new Uint8Array(await body.arrayBuffer()).join() === expected;
  const response = await caches.match("/cached?q=1", { cacheName: "kinds" });
  const head = [
    response?.status,
    response?.statusText,
    response?.headers.get("content-type"),
    response?.headers.get("x-token"),
  ];
  const file = await (await navigator.storage.getDirectory())
    .getDirectoryHandle("folder")
    .then(async (folder) => (await folder.getFileHandle("token.bin")).getFile())
    .catch((error) => (error.name === "NotFoundError" ? undefined : Promise.reject(error)));
  return {
    CacheStorage: head.join() === `203,Kept,application/x-test,${marker}` && (await matches(response!)),
    OPFS: file !== undefined && (await matches(file)),
  };
}

export async function plantWorker() {
  await navigator.serviceWorker.register("/worker.js", { scope: "/app/" });
}

/** The state of the site's worker, if it is registered as the site did it. */
export async function workerState() {
  const registrations = await navigator.serviceWorker.getRegistrations();
  const found = registrations.find(({ scope }) => scope === `${location.origin}/app/`);
  const worker = found?.active ?? found?.waiting ?? found?.installing;
  return worker?.scriptURL === `${location.origin}/worker.js` ? worker.state : undefined;
}

/** Plants or reads the widget's state, in whichever partition this document lives. */
export async function widgetState(plant?: string) {
  const done = (request: any) =>
    new Promise<any>((resolve, reject) => {
      request.onsuccess = request.oncomplete = () => resolve(request.result);
      request.onerror = () => reject(request.error);
    });
  if (plant) await fetch("/set-partitioned");
  const state = { cookie: await (await fetch("/echo")).text(), local: null as string | null, record: null };
  try {
    state.local = localStorage.getItem("widget");
  } catch (error: any) {
    // With partitioning off, a private context denies third-party frames all storage.
    if (error.name === "SecurityError") return state;
    throw error;
  }
  if (plant) {
    localStorage.setItem("widget", plant);
    const opening = indexedDB.open("widget", 1);
    opening.onupgradeneeded = () => opening.result.createObjectStore("values").put(plant, "token");
    (await done(opening)).close();
  } else if ((await indexedDB.databases()).some(({ name }) => name === "widget")) {
    const db = await done(indexedDB.open("widget"));
    if (db.objectStoreNames.contains("values")) {
      state.record = (await done(db.transaction("values").objectStore("values").get("token"))) ?? null;
    }
    db.close();
  }
  return state;
}

/** Has a new frame at `url` evaluate `expression`, which gives JSON text. */
export async function inFrame({ url, expression }: { url: string; expression: string }) {
  const frame = Object.assign(document.createElement("iframe"), { src: url });
  frame.onload = () => frame.contentWindow!.postMessage(expression, new URL(url).origin);
  const answer = new Promise<MessageEvent>((resolve) => addEventListener("message", resolve, { once: true }));
  document.body.append(frame);
  const { text, error } = (await answer).data;
  frame.remove();
  if (error) throw new Error(error);
  return JSON.parse(text).value;
}
