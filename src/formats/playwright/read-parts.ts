import { defined, isRecord } from "../../base/json.js";
import type { Report } from "../../base/report.js";
import { addLoss, addNotice, fieldsOf, listOf, textOf } from "../../session/loose.js";
import type { RowReader } from "../../session/loose-database.js";
import type { StateBuilder } from "../../session/loose-storage.js";
import type { PSPPasskey } from "../../session/schema.js";
import { readEncoded } from "./read-value.js";

// Reads the parts that only Playwright's file has: its IndexedDB records, OPFS and passkeys.

export function rowReader(report: Report): RowReader {
  return (row, place) => {
    if (!isRecord(row)) return undefined;
    const key = row.keyEncoded === undefined ? row.key : readEncoded(row.keyEncoded)?.value;
    if (row.valueEncoded === undefined)
      return row.value === undefined ? undefined : { key, value: row.value };
    const read = readEncoded(row.valueEncoded);
    // Playwright encodes only what is not plain, so here an empty object was something else.
    if (read?.hasEmptyObject && !read.special) {
      const reason = "Playwright saved a part of it, such as a Blob or a CryptoKey, as an empty object.";
      addLoss(report, "value_not_portable", place, reason, "Capture it from the browser with psp capture.");
    } else if (read?.hasEmptyObject) {
      addNotice(
        report,
        "value_assumed",
        "Playwright saves a Blob or a CryptoKey as {}, and some records hold a {}.",
      );
    }
    return read && { key, value: read.value };
  };
}

export function addFiles(builder: StateBuilder, place: unknown, given: unknown): void {
  const files = listOf(given).map(fieldsOf);
  const origin = files.length > 0 ? builder.origin(place, "OPFS") : undefined;
  if (!origin) return;
  files.forEach((field, index) => {
    const [path, type, base64] = [textOf(field("path")), field("type"), field("base64") ?? ""];
    if (path && type === "directory") builder.area(origin).opfs.push({ path, type });
    else if (path && type === "file" && typeof base64 === "string")
      builder.area(origin).opfs.push({ path, type, base64 });
    else
      addLoss(
        builder.report,
        "record_invalid",
        `OPFS entry ${index + 1} of ${origin}`,
        "It lacks a path or a type.",
      );
  });
}

export function readPasskeys(given: unknown, report: Report): PSPPasskey[] {
  return listOf(given)
    .map(fieldsOf)
    .flatMap((field, index): PSPPasskey | [] => {
      const [credentialId, privateKey, userHandle] = ["id", "privatekey", "userhandle"].map((name) => {
        const text = textOf(field(name));
        return text && Buffer.from(text, "base64url").toString("base64");
      });
      const [rpId, count] = [textOf(field("rpid")), field("signcount")];
      if (!credentialId || !privateKey || !rpId) {
        addLoss(
          report,
          "passkey_not_moved",
          `credential ${index + 1}`,
          "It lacks an id, a site or a private key.",
        );
        return [];
      }
      const signCount = Number.isSafeInteger(count) ? Number(count) : 0;
      return defined({ credentialId, rpId, privateKey, userHandle, signCount, isResidentCredential: true });
    });
}
