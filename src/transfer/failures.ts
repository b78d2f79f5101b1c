import { hasCode, messageOf } from "../base/errors.js";
import type { Loss } from "../base/report.js";
import { PageError } from "../driver/frame.js";

const EXPLANATIONS: Record<string, string> = {
  QuotaExceededError: "the origin's storage is full",
  SecurityError: "the browser does not allow this storage there",
  BlockedError: "an open page is holding it",
  TimeoutError: "it took too long",
  EncodingError: "its value is not in a known encoding",
  DataError: "its key is not valid",
  NotReadableError: "the browser has lost its file",
  SchemaError: "the browser cannot make its stores and indexes",
  BrokenKeyError: "Firefox cannot keep a key that holds half of a surrogate pair",
  ConstraintError: "it breaks a unique index",
  NotKeptError: "it was not there when read back",
  InstallError: "its script failed while installing",
};

/** Why something failed, to end a sentence after a colon. `name` is an error's name from the page. */
export function explainPageError(name: string): string {
  const explanation = EXPLANATIONS[name] ?? `the browser answered ${name}`;
  return `${explanation}.`;
}

/** Why one origin or tab failed. A failure of the whole browser, or a bug, is thrown on. */
export function causeOf(error: unknown): string {
  if (error instanceof PageError) return explainPageError(error.errorName);
  if (hasCode(error, "timeout")) return "the page did not answer in time.";
  if (!hasCode(error, "browser_error")) throw error;
  return messageOf(error);
}

export function partitionLoss(subject: string): Loss {
  return {
    code: "partition_unsupported",
    subject,
    reason:
      "This browser does not keep that partition apart, and it must not mix with the origin's own storage.",
    fix: "Use a browser with third-party storage partitioning on. Playwright launches with it off.",
  };
}

export function unportableLoss(subject: string, what: string): Loss {
  if (what !== "CryptoKey") {
    return {
      code: "value_not_portable",
      subject,
      reason: `A value of this type (${what}) cannot be copied out of a browser.`,
    };
  }
  return {
    code: "key_not_extractable",
    subject,
    reason: "It holds a non-extractable CryptoKey, which no file can carry.",
    fix: "If the login depends on that key, keep a profile for it: `psp login NAME URL --keep-profile`.",
  };
}
