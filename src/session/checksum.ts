import { createHash } from "node:crypto";
import { PspError } from "../base/errors.js";
import { writeCanonical } from "../base/json.js";

const STATE_FIELDS = ["cookies", "origins", "indexedDB", "serviceWorkers", "extensions"] as const;

type ChecksummedFields = { [Field in (typeof STATE_FIELDS)[number] | "checksum"]?: unknown };

/** SHA-256, in hex, of a value's canonical JSON. */
export function digestOf(value: unknown): string {
  const hash = createHash("sha256");
  let pending = "";
  writeCanonical(value, (piece) => {
    pending += piece;
    if (pending.length < 65_536) return;
    hash.update(pending);
    pending = "";
  });
  return hash.update(pending).digest("hex");
}

export function checksumOf(session: ChecksummedFields): string {
  return digestOf(Object.fromEntries(STATE_FIELDS.map((field) => [field, session[field]])));
}

/** Call it on the document as it was read: older checksums depend on the file's key order. */
export function verifyChecksum(document: ChecksummedFields): void {
  if (document.checksum === undefined || document.checksum === null) return;
  const stated = typeof document.checksum === "string" ? document.checksum.toLowerCase() : "";
  if (stated === checksumOf(document)) return;
  if (document.extensions === undefined && olderChecksums(document).includes(stated)) return;
  throw new PspError(
    "checksum_mismatch",
    "The session's contents do not match its checksum: the file was changed or damaged after it was written.",
    "If you edited it on purpose, pass --ignore-checksum. Otherwise use another copy, or capture it again.",
  );
}

/** The two checksums that earlier implementations of the protocol wrote. */
function olderChecksums({ cookies, origins, indexedDB }: ChecksummedFields): string[] {
  const sum = (value: unknown): string => createHash("sha256").update(JSON.stringify(value)).digest("hex");
  return [sum({ cookies, origins, indexedDB }), sum({ cookies, origins }).slice(0, 16)];
}
