import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";

const IV_BYTES = 12;
const TAG_BYTES = 16;

/** Seals JSON for one `place`, such as a row, so that it cannot be read, changed or moved to another. */
export function encryptJson(value: unknown, place: string, key: Buffer): string {
  const iv = randomBytes(IV_BYTES);
  const cipher = createCipheriv("aes-256-gcm", key, iv).setAAD(Buffer.from(place));
  const body = cipher.update(JSON.stringify(value), "utf8");
  return Buffer.concat([iv, body, cipher.final(), cipher.getAuthTag()]).toString("base64");
}

/** Undefined unless this key sealed the text for this place. */
export function decryptJson<T>(text: string, place: string, key: Buffer): T | undefined {
  const bytes = Buffer.from(text, "base64");
  try {
    const iv = bytes.subarray(0, IV_BYTES);
    const decipher = createDecipheriv("aes-256-gcm", key, iv, { authTagLength: TAG_BYTES });
    decipher.setAAD(Buffer.from(place)).setAuthTag(bytes.subarray(-TAG_BYTES));
    const body = decipher.update(bytes.subarray(IV_BYTES, -TAG_BYTES));
    decipher.final();
    return JSON.parse(body.toString());
  } catch {
    return undefined;
  }
}
