import { createHash } from "node:crypto";
import { defined } from "../base/json.js";
import { decryptWithIv, encryptWithIv } from "../session/aes-gcm.js";
import { isSessionCookie } from "../session/cookies.js";
import { fieldsOf } from "../session/loose.js";
import { commonFields, statedExpiry, statedSameSite } from "./cookie-fields.js";
import { cookiesHave, readDocument } from "./document.js";
import type { Format } from "./format.js";
import { webStorageOrigins } from "./origins.js";

export const AGENT_BROWSER_KEY = "AGENT_BROWSER_ENCRYPTION_KEY";

export const agentBrowser: Format<object> = {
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

/** agent-browser's `.enc` file: the IV, the AES-256-GCM ciphertext and the tag, with no header. */
export function encryptState(text: string, secret: string): Buffer {
  return encryptWithIv(text, keyFrom(secret));
}

export function decryptState(bytes: Buffer, secret: string): string | undefined {
  return decryptWithIv(bytes, keyFrom(secret));
}
