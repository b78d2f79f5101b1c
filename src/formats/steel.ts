import { fieldsOf } from "../session/loose.js";
import { isStateDocument, readDocument } from "./document.js";
import type { Reader } from "./format.js";

/** A Steel session's context: CDP's cookies, and storage in maps by origin or host name. */
export const steel: Reader = {
  name: "steel",
  source: { type: "manual", captureMethod: "api" },
  recognises: (input) =>
    isStateDocument(input) && fieldsOf(input)("localstorage", "sessionstorage", "indexeddb") !== undefined,
  read: readDocument,
};
