import { emptyReport, type Report } from "../base/report.js";
import { knownContext } from "../session/create.js";
import { addNotice } from "../session/loose.js";
import type { PSPSession } from "../session/schema.js";
import { countState, stateOf } from "../session/state.js";
import { fitState } from "./fit.js";
import type { Writer } from "./format.js";

/** A session in another tool's format. The report's counts are of what was written. */
export function writeFormat<Output>(
  session: PSPSession,
  writer: Writer<Output>,
  report: Report = emptyReport(),
): { output: Output; report: Report } {
  const state = fitState(stateOf(session), writer, report);
  report.moved = countState(state);
  const context = Object.keys(knownContext(session));
  if (context.length > 0) {
    const message = `The ${writer.name} format has no place for the browser context (${context.join(", ")}).`;
    addNotice(report, "context_not_applied", message);
  }
  return { output: writer.write(state, report, session), report };
}
