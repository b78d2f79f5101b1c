import type WebSocket from "ws";

const CLOSE_TIMEOUT_MS = 2000;
const MAX_REASON_BYTES = 123;

export const BROWSER_SOCKET = {
  perMessageDeflate: false,
  skipUTF8Validation: true,
  maxPayload: 512 * 2 ** 20,
};
/** Masking guards proxies on the way. Loopback has none, and `ws` skips the work for a mask of zeros. */
export const UNMASKED = { generateMask: (mask: Buffer) => void mask.fill(0) };
/** Chromium itself hangs up on a message of a little over 100 MB. */
export const CLIENT_SOCKET = { ...BROWSER_SOCKET, maxPayload: 128 * 2 ** 20 };

/** Some codes only ever describe a close, and sending one is an error (RFC 6455, 7.4.1). */
export function safeCloseCode(code: number): number {
  const isStandard = code >= 1000 && code <= 1014 && (code < 1004 || code > 1006);
  return isStandard || (code >= 3000 && code <= 4999) ? code : 1011;
}

/** Says goodbye, and hangs up on a peer that does not answer. */
export function closeSocket(socket: WebSocket, code: number, reason = ""): void {
  if (socket.readyState === socket.CLOSED) return;
  socket.resume();
  socket.close(safeCloseCode(code), Buffer.byteLength(reason) > MAX_REASON_BYTES ? "" : reason);
  const timer = setTimeout(() => socket.terminate(), CLOSE_TIMEOUT_MS);
  socket.once("close", () => clearTimeout(timer));
}
