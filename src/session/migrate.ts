import { emptyReport, type Reported, withReport } from "../base/report.js";
import { type ParseOptions, parseSession } from "./parse.js";
import type { PSPSession } from "./schema.js";
import { countState, stateOf } from "./state.js";
import { refuseDeepNesting } from "./text.js";

/**
 * A version 2 session from a session of any earlier shape. A sound version 2 session comes back
 * equal, and the argument is never changed. Throws `invalid_session`, `checksum_mismatch` and the like.
 * @example const session = migrate(JSON.parse(await readFile("version-1.json", "utf8")));
 */
export function migrate(document: unknown, options: ParseOptions = {}): Reported<PSPSession> {
  refuseDeepNesting(document);
  const report = emptyReport();
  const session = parseSession(document, options, report);
  return withReport({ ...session }, { ...report, moved: countState(stateOf(session)) });
}
