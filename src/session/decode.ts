import { getBOMEncoding, TextDecoder } from "@exodus/bytes/encoding-lite.js";
import { PspError } from "../base/errors.js";

/** Bytes as text: UTF-8, or what their byte-order mark says. Anything else throws `unknown_format`. */
export function decodeText(bytes: Uint8Array): string {
  let text: string;
  try {
    text = new TextDecoder(getBOMEncoding(bytes) ?? "utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw notText();
  }
  // UTF-16 with no mark passes as UTF-8, with a NUL beside its first letter.
  if (text.slice(0, 2).includes("\0")) throw notText();
  return text;
}

function notText(): PspError {
  return new PspError(
    "unknown_format",
    "The file is not text in UTF-8, nor in UTF-16 with a byte-order mark.",
    "If it is a text file, open it in an editor and save it as UTF-8.",
  );
}
