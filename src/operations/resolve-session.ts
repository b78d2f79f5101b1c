import { stat } from "node:fs/promises";
import { hasCode } from "../base/errors.js";
import { emptyReport } from "../base/report.js";
import { countState, stateOf } from "../session/state.js";
import { notFound } from "../store/errors.js";
import { isKept } from "../store/kept.js";
import { localKey } from "../store/key.js";
import type { Contents } from "../store/store.js";
import { openStore } from "./named/open-store.js";
import type { Host, TaskOptions } from "./options.js";
import { type LoadedSession, type ReadOptions, readSessionFile } from "./read-session.js";

export interface LoadOptions extends ReadOptions, TaskOptions {
  /** `false` sends no probe for a stored session, and so takes a dead one too. */
  check?: boolean;
  offline?: boolean;
  allowExpired?: boolean;
  /** Hears what the person should know, such as that the login rotates or is in use. */
  onNotice?: (message: string) => void;
}

/** As `resolveSession`, for a session that is about to be used: a stored one is probed first. */
export function resolveForUse(reference: string, options: LoadOptions, host: Host): Promise<LoadedSession> {
  const { check = true, offline, allowExpired, signal, onProgress, onNotice } = options;
  return resolveSession(reference, options, host, async () => {
    const { takeCheckedCopy, takeCopy } = await import("./named/take-copy.js");
    const take = check && !offline ? takeCheckedCopy : takeCopy;
    return take(reference, { use: "restore", allowExpired, signal, onProgress, onNotice }, host);
  });
}

/** The session that a command's SESSION argument stands for: a file if there is one, or else a name or an id. */
export async function resolveSession(
  reference: string,
  options: ReadOptions,
  host: Host,
  read = (): Promise<Contents> => openStore(host).get(reference, { use: "read" }),
): Promise<LoadedSession> {
  if (reference === "-" || (await mayBeFile(reference))) return readFileOrKept(reference, options, host);
  const store = openStore(host);
  if (await store.find(reference)) {
    const { session } = await read();
    return {
      session,
      sealed: true,
      format: "psp",
      report: { ...emptyReport(), moved: countState(stateOf(session)) },
    };
  }
  // What was plainly meant as a path gets a path's error.
  if (/[\\/]|\.(json|enc|txt|har)$/i.test(reference)) return readSessionFile(reference, options, host);
  throw notFound(reference, await store.list(), "file or stored session");
}

/** Kept write-backs are sealed with the local key, which other files are not tried with. */
export async function readFileOrKept(path: string, options: ReadOptions, host: Host): Promise<LoadedSession> {
  const key = options.key ?? (isKept(path, host.settings) ? await localKey(host.settings) : undefined);
  return readSessionFile(path, { ...options, key }, host);
}

/** A folder that happens to share a session's name does not hide it. */
async function mayBeFile(path: string): Promise<boolean> {
  try {
    return !(await stat(path)).isDirectory();
  } catch (error) {
    return !hasCode(error, "ENOENT", "ENOTDIR", "ENAMETOOLONG", "EINVAL");
  }
}
