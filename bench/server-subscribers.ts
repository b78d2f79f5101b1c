import { once } from "node:events";
import WebSocket from "ws";
import type { TestServer } from "../tests/support/server.js";
import { waitFor } from "../tests/support/wait.js";
import { median, printHeading, printRow, timed } from "./measure.js";

const UPDATES = 20;
const MEGABYTE = 2 ** 20;

async function subscribe(
  { socketUrl, admin }: TestServer,
  sessionId: string,
  onUpdate: (revision: number) => void,
) {
  const socket = new WebSocket(socketUrl, { headers: admin.headers });
  await once(socket, "open");
  socket.send(JSON.stringify({ type: "subscribe", sessionId }));
  await once(socket, "message");
  return socket.on("message", (data: Buffer) => {
    const found = /^\{"type":"session\.updated".*?"revision":(\d+)/.exec(data.toString("latin1", 0, 120));
    if (found) onUpdate(Number(found[1]));
  });
}

/** The time from a write to its last subscriber. It fails unless each gets every revision, in order. */
export async function benchFanOut(server: TestServer, sessionId: string, count: number) {
  const write = () =>
    server.admin.call("PUT", `/sessions/${sessionId}`, { description: crypto.randomUUID() });
  const sockets: WebSocket[] = [];
  const seen: number[] = [];
  let { revision } = await write();
  let heard = 0;
  let inOrder = 0;
  let onAll = () => {};

  async function measure(subscribers: number) {
    while (sockets.length < subscribers) {
      const index = seen.push(revision) - 1;
      const onUpdate = (given: number) => {
        if (given === ++seen[index]) inOrder++;
        if (++heard === sockets.length) onAll();
      };
      sockets.push(await subscribe(server, sessionId, onUpdate));
    }
    const times: number[] = [];
    inOrder = 0;
    for (let update = 0; update < UPDATES; update++, revision++) {
      heard = 0;
      const all = new Promise<void>((resolve, reject) => {
        onAll = resolve;
        setTimeout(() => reject(new Error("A subscriber missed an update.")), 60_000).unref();
      });
      times.push((await timed(() => Promise.all([write(), all])))[0] * 1000);
    }
    return median(times);
  }

  try {
    const [one, many] = [await measure(1), await measure(count)];
    printHeading("1", count.toLocaleString("en"));
    printRow("From a write to the last subscriber", one, many, { unit: "ms" });
    printHeading("Due", "Arrived");
    printRow("Updates, each in its order", count * UPDATES, inOrder, { unit: "", atLeast: 1 });
    if (inOrder !== count * UPDATES) throw new Error("A subscriber got an update out of order.");
  } finally {
    for (const socket of sockets) socket.terminate();
  }
}

/** The server's memory while one subscriber reads nothing of `megabytes` of updates, and another reads all. */
export async function benchSlowSubscriber(server: TestServer, megabytes: number) {
  const gauge = async (name: string) => {
    const text = await (await fetch(`${server.url}/metrics`, { headers: server.admin.headers })).text();
    return Number(new RegExp(`^\\w*${name} (.+)$`, "m").exec(text)![1]);
  };
  const { id } = await server.admin.call("POST", "/sessions", { name: "large" });
  let latest = 1;
  const slow = await subscribe(server, id, () => {});
  const quick = await subscribe(server, id, (revision) => {
    latest = revision;
  });
  slow.pause();

  async function peakWhileSending(updates: number) {
    let peak = 0;
    for (let update = 0; update < updates; update++) {
      const description = String(update).padEnd(MEGABYTE, "x");
      const { revision } = await server.admin.call("PUT", `/sessions/${id}`, { description });
      await waitFor("the quick subscriber", () => latest === revision);
      peak = Math.max(peak, (await gauge("resident_memory_bytes")) / MEGABYTE);
    }
    return peak;
  }

  try {
    const quarter = Math.ceil(megabytes / 4);
    const [early, late] = [await peakWhileSending(quarter), await peakWhileSending(3 * quarter)];
    printHeading(`${quarter} MB`, `${4 * quarter} MB`);
    printRow("Server's memory, by updates that one never reads", early, late, { unit: "MB", atMost: 1.5 });
    await waitFor("the slow subscriber to be dropped", async () => (await gauge("psp_websockets")) === 1);
  } finally {
    for (const socket of [slow, quick]) socket.terminate();
  }
}
