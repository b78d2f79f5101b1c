import { hasCode, PspError } from "../../base/errors.js";
import { defined, isRecord } from "../../base/json.js";
import { emptyReport, type Loss } from "../../base/report.js";
import { verifyChecksum } from "../../session/checksum.js";
import { createSession, knownContext } from "../../session/create.js";
import { parseSession } from "../../session/parse.js";
import { omitPasswords } from "../../session/passwords.js";
import type { PSPSession } from "../../session/schema.js";
import { emptyState, stateOf, withState } from "../../session/state.js";

/** A session from the fields of a POST or a PUT, laid over `current` unless they are a whole document. */
export function sessionFrom(
  fields: Partial<PSPSession>,
  current?: PSPSession,
): { session: PSPSession; losses: Loss[] } {
  const whole = ["protocolVersion", "cookies", "origins"].every((field) => field in fields);
  const base = whole ? undefined : current;
  const { checksum, browserContext, ...given } = fields;
  const blank = createSession(emptyState(), {
    name: current?.name ?? "",
    source: { type: "manual", captureMethod: "manual" },
    context: isRecord(browserContext) ? browserContext : base && knownContext(base),
  });
  const merged = { ...blank, ...base, ...given, browserContext: blank.browserContext };
  if (browserContext !== undefined && !isRecord(browserContext)) merged.browserContext = browserContext;
  const report = emptyReport();
  const session = { ...parseSession(merged, { ignoreChecksum: true }, report) };
  if (whole && checksum !== undefined) refuseBadChecksum(fields as PSPSession);
  // Placeholder values stay marked, so that no browser is given them. Values that the client sent lose the mark.
  if (session.extensions && !(given.extensions && browserContext?.userAgent))
    session.extensions = defined({ ...session.extensions, placeholders: blank.extensions?.placeholders });
  return {
    session: withState(session, omitPasswords(stateOf(session), report.losses)),
    losses: report.losses,
  };
}

function refuseBadChecksum(document: PSPSession): void {
  try {
    verifyChecksum(document);
  } catch (error) {
    if (!(error instanceof PspError && hasCode(error, "checksum_mismatch"))) throw error;
    throw new PspError(error.code, error.message, "If it was edited on purpose, leave its `checksum` out.");
  }
}
