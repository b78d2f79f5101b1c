import type { AppContext } from "../app/context.js";
import { emptyCounts, holdsNoLogin, type Report, refuseLosses } from "../base/report.js";
import type { Target } from "../contract/target.js";
import type { LoadedSession } from "../files/read.js";
import { refuseExpired } from "../session/expiry.js";
import { limitState, siteScope } from "../session/scope.js";
import { countState, stateOf } from "../session/state.js";
import { checkRestoreOptions, type RestoreOptions, writeDriver } from "../transfer/restore-session.js";
import { openTarget } from "./open-target.js";

/**
 * The report. Its two other members matter only with `keepAttached`, and are not enumerable.
 * @example
 * const restored: Restored = await restore("http://127.0.0.1:9222", session, { keepAttached: true });
 * await restored.detach();
 */
export interface Restored extends Report {
  detach(): Promise<void>;
  /** Resolves once PSP is no longer attached, as when the browser closes. */
  readonly detached: Promise<void>;
}

export async function restore(
  target: Target,
  loaded: Pick<LoadedSession, "session" | "report">,
  options: RestoreOptions,
  app: AppContext,
): Promise<Restored> {
  checkRestoreOptions(options);
  if (!options.allowExpired) refuseExpired(loaded.session);
  const report = {
    moved: emptyCounts(),
    losses: [...loaded.report.losses],
    notices: [...loaded.report.notices],
  };
  const scope = siteScope(options.sites);
  if (scope.sites && holdsNoLogin(countState(limitState(stateOf(loaded.session), scope)))) {
    const message = `The session holds no cookies or storage for ${scope.sites.join(", ")}. \`psp inspect\` lists its sites.`;
    report.notices.push({ code: "session_empty", message });
  }
  const driver = await openTarget(target, options, app);
  let stay = false;
  try {
    await writeDriver(driver, loaded.session, options, report);
    if (options.strict) refuseLosses(report);
    stay = options.keepAttached ?? false;
  } finally {
    if (!stay) await driver.close();
  }
  const members = { detach: { value: () => driver.close() }, detached: { value: driver.closed } };
  return Object.defineProperties(report, members) as Restored;
}
