import { rmSync, statSync } from "node:fs";
import { Worker } from "node:worker_threads";
import type { Holder } from "../contract/record.js";
import { onExit } from "../system/cleanup.js";
import { isKnownDead } from "./owner.js";

// A thread of its own keeps beating while the main one is busy, and stops only when the process does.
// A passing disk error is retried at the next beat; a missing file means that the lease was taken.
// A lease that has lapsed is never revived: others have been told that the session is free.
const BEAT = `
const { statSync, utimesSync } = require("node:fs");
const { parentPort, workerData: { path, lapseMs, everyMs } } = require("node:worker_threads");
setInterval(() => {
  try {
    const now = new Date();
    if (now - statSync(path).mtimeMs > lapseMs) parentPort.postMessage("gone");
    else utimesSync(path, now, now);
  } catch (error) {
    if (error.code === "ENOENT") parentPort.postMessage("gone");
  }
}, everyMs);`;

/** Keeps the file's time fresh until the returned function is called. An exit removes the file. */
export function startHeartbeat(path: string, lapseMs: number, onLost: () => void): () => Promise<void> {
  const workerData = { path, lapseMs, everyMs: Math.min(lapseMs / 6, 1000) };
  const worker = new Worker(BEAT, { eval: true, workerData, execArgv: [], env: {} });
  worker.on("message", onLost).on("error", onLost).unref();
  const forget = onExit(() => rmSync(path, { force: true }));
  return async () => {
    forget();
    await worker.terminate();
  };
}

export function isAlive(holder: Holder, heartbeatPath: string): boolean {
  const beat = statSync(heartbeatPath, { throwIfNoEntry: false });
  return beat !== undefined && Date.now() - beat.mtimeMs <= holder.lapseMs && !isKnownDead(holder.owner);
}
