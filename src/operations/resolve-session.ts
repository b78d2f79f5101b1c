import type { Host } from "./options.js";
import { type LoadedSession, type ReadOptions, readSessionFile } from "./read-session.js";

/** The session that a command's SESSION argument stands for. */
export function resolveSession(reference: string, options: ReadOptions, host: Host): Promise<LoadedSession> {
  return readSessionFile(reference, options, host);
}
