import { createCipheriv, createDecipheriv, createHash, randomBytes } from "node:crypto";
import { defined } from "../base/json.js";
import { isSessionCookie } from "../session/cookies.js";
import { fieldsOf } from "../session/loose.js";
import type { PSPCookie } from "../session/schema.js";
import { type CommonCookie, commonFields, statedExpiry, statedSameSite } from "./cookie-fields.js";
import { cookiesHave, readDocument } from "./document.js";
import type { Format } from "./format.js";
import { type WebStorageOrigin, webStorageOrigins } from "./origins.js";

export const AGENT_BROWSER_KEY = "AGENT_BROWSER_ENCRYPTION_KEY";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

export interface AgentBrowserState {
  cookies: (CommonCookie & {
    expires: number;
    size: number;
    session: boolean;
    sameSite?: PSPCookie["sameSite"];
  })[];
  origins: WebStorageOrigin[];
}

export const agentBrowser: Format<AgentBrowserState> = {
  name: "agent-browser",
  source: { type: "manual", captureMethod: "storage-state" },
  recognises: (input) =>
    fieldsOf(input)("origins") !== undefined && cookiesHave(input, "size") && !cookiesHave(input, "priority"),
  read: readDocument,
  holds: ["sameSite", "unspecifiedSameSite", "localStorage", "sessionStorage", "manyOrigins"],
  write: (state) => ({
    cookies: state.cookies.map((cookie) =>
      defined({
        ...commonFields(cookie),
        expires: statedExpiry(cookie) ?? -1,
        size: Buffer.byteLength(cookie.name + cookie.value),
        session: isSessionCookie(cookie),
        sameSite: statedSameSite(cookie),
      }),
    ),
    origins: webStorageOrigins(state),
  }),
};

function keyFrom(secret: string): Buffer {
  return createHash("sha256").update(secret).digest();
}

/** agent-browser's `.enc` file: the nonce, the AES-256-GCM ciphertext and the tag, with no header. */
export function encryptState(text: string, secret: string): Buffer {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv("aes-256-gcm", keyFrom(secret), nonce);
  return Buffer.concat([nonce, cipher.update(text, "utf8"), cipher.final(), cipher.getAuthTag()]);
}

/** Undefined when the bytes were not encrypted with this secret, or have changed since. */
export function decryptState(bytes: Uint8Array, secret: string): string | undefined {
  if (bytes.length < NONCE_BYTES + TAG_BYTES) return undefined;
  const decipher = createDecipheriv("aes-256-gcm", keyFrom(secret), bytes.subarray(0, NONCE_BYTES));
  const body = decipher
    .setAuthTag(bytes.subarray(-TAG_BYTES))
    .update(bytes.subarray(NONCE_BYTES, -TAG_BYTES));
  try {
    decipher.final();
  } catch {
    return undefined;
  }
  return body.toString();
}
