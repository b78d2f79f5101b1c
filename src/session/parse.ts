import { isRecord } from "../base/json.js";
import { emptyReport, type Report } from "../base/report.js";
import { verifyChecksum } from "./checksum.js";
import { fromVersion1, isVersion1 } from "./migrate-v1.js";
import { repairEarlyVersion2 } from "./migrate-v2.js";
import type { PSPSession } from "./schema.js";
import { refuseNewerVersion, validateSession } from "./validate.js";

export interface ParseOptions {
  /** Accept a file that was edited on purpose. */
  ignoreChecksum?: boolean;
}

/** Whether a document is meant as a PSP session of some version, however broken it may be. */
export function claimsToBeSession(document: unknown): boolean {
  if (!isRecord(document)) return false;
  const { $schema, protocolVersion, browserContext, timestamps, source } = document;
  if (typeof $schema === "string" && $schema.includes("psp.dev")) return true;
  const parts = [browserContext, timestamps, source].filter(isRecord);
  return protocolVersion !== undefined || parts.length > 1 || isVersion1(document);
}

/**
 * A session from the parsed JSON of a clear file: its version, shape and checksum are checked.
 * An earlier shape is migrated, and what that loses is added to `report`.
 */
export function parseSession(
  document: unknown,
  options: ParseOptions = {},
  report: Report = emptyReport(),
): PSPSession {
  refuseNewerVersion(document);
  if (isVersion1(document)) return validateSession(fromVersion1(document, report));
  const session = validateSession(repairEarlyVersion2(document, report));
  // The checksum covers the document as it was written, before any repair.
  if (!options.ignoreChecksum) verifyChecksum(document as PSPSession);
  return session;
}
