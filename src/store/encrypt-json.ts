import { decryptWithIv, encryptWithIv } from "../session/aes-gcm.js";

/** Seals JSON for one `place`, such as a row, so that it cannot be read, changed or moved to another. */
export function encryptJson(value: unknown, place: string, key: Buffer): string {
  return encryptWithIv(JSON.stringify(value), key, place).toString("base64");
}

/** Undefined unless this key sealed the text for this place. */
export function decryptJson<T>(text: string, place: string, key: Buffer): T | undefined {
  const json = decryptWithIv(Buffer.from(text, "base64"), key, place);
  return json === undefined ? undefined : JSON.parse(json);
}
