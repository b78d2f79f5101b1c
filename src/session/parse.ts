import { verifyChecksum } from "./checksum.js";
import type { PSPSession } from "./schema.js";
import { refuseNewerVersion, validateSession } from "./validate.js";

export interface ParseOptions {
  /** Accept a file that was edited on purpose. */
  ignoreChecksum?: boolean;
}

/** A session from the parsed JSON of a clear file: its version, shape and checksum are checked. */
export function parseSession(document: unknown, options: ParseOptions = {}): PSPSession {
  refuseNewerVersion(document);
  const session = validateSession(document);
  if (!options.ignoreChecksum) verifyChecksum(session);
  return session;
}
