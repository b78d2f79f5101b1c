import type { AppContext } from "../app/context.js";
import { hasCode, PspError } from "../base/errors.js";
import { otherIdentities } from "../login/perform.js";
import { shellWord } from "../store/names.js";
import { cancelled } from "../system/deadline.js";
import { loginProblem, probeHeld, refuseOtherDigest } from "./check.js";
import { examine } from "./examine.js";
import { lease } from "./lease.js";
import type { LeasedSession } from "./leased-session.js";
import type { LiveSession, LiveSessionKind } from "./live-session.js";
import { logInAgain } from "./log-in-again.js";
import type { SessionChoice, UseOptions } from "./options.js";
import { writeBack } from "./write-back.js";

const SCRIPT_FAILED = "login script failed";

export interface Begun<J extends LiveSession> {
  leased: LeasedSession;
  live: J;
}

export interface BeginOptions extends UseOptions {
  /** What others see in the lease, and the reason in the history. */
  purpose: string;
  /** When the person asked, in Unix milliseconds. By default, now. */
  askedAt?: number;
  /** The chosen session, if the caller has leased it already. */
  leased?: LeasedSession;
}

/** Leases a session, fills a jar with it and checks it. From a pool, a dead session is passed over. */
export async function begin<J extends LiveSession>(
  choice: SessionChoice,
  kind: LiveSessionKind<J>,
  options: BeginOptions,
  app: AppContext,
): Promise<Begun<J>> {
  const { askedAt = Date.now() } = options;
  const skip = new Set<string>();
  for (let given = options.leased; ; given = undefined) {
    const leased = given ?? (await lease(choice, { ...options, skip }, app));
    try {
      if (options.digest !== undefined) refuseOtherDigest(leased.stored.record, options.digest);
      return { leased, live: await fillAlive(leased, kind, askedAt, options, app) };
    } catch (error) {
      await leased.lease.release();
      if (typeof choice === "string" || !hasCode(error, "not_logged_in", "requirement_unmet")) throw error;
      options.onNotice?.(`${(error as PspError).message} Trying another.`);
      skip.add(leased.stored.record.name);
    }
  }
}

async function fillAlive<J extends LiveSession>(
  leased: LeasedSession,
  kind: LiveSessionKind<J>,
  askedAt: number,
  options: UseOptions,
  app: AppContext,
): Promise<J> {
  try {
    return await fill(leased, kind, options, app);
  } catch (error) {
    if (!hasCode(error, "not_logged_in") || !leased.stored.setup.loginScript || app.serving) throw error;
    await runLoginScript(leased, askedAt, options, app);
    return fill(leased, kind, options, app);
  }
}

async function fill<J extends LiveSession>(
  leased: LeasedSession,
  kind: LiveSessionKind<J>,
  options: UseOptions,
  app: AppContext,
): Promise<J> {
  const before = leased.stored;
  const refuseDead = async (): Promise<void> => {
    if (options.signal?.aborted) throw cancelled();
    const problem = await loginProblem(leased.stored, options, app);
    if (problem && !options.allowLoggedOut) throw problem;
    // A run that was killed after an unchecked save can leave this behind.
    for (const change of otherIdentities(leased.stored, before))
      options.onNotice?.(
        `The login is now ${change}. \`psp history ${shellWord(before.record.name)}\` shows what changed it.`,
      );
  };
  if (!kind.live) {
    await probeHeld(leased, options, app);
    await refuseDead();
    return kind.open(leased.stored);
  }
  const live = await kind.open(leased.stored);
  try {
    const { health, read, change, failure } = await examine(
      leased,
      live,
      { ...options, unattended: true },
      app,
    );
    await writeBack(leased, change, { reason: "probe" }, app);
    live.saved(read);
    if (failure) throw failure;
    leased.stored = {
      ...leased.stored,
      ...(await leased.lease.setHealth(health, leased.stored.record.revision)),
    };
    await refuseDead();
    return live;
  } catch (error) {
    await live.close();
    throw error;
  }
}

/** Those who waited while the script failed do not each try again, which could lock the account. */
async function runLoginScript(
  leased: LeasedSession,
  askedAt: number,
  options: UseOptions,
  app: AppContext,
): Promise<void> {
  const { name } = leased.stored.record;
  const subject = `The session ${JSON.stringify(name)} is logged out`;
  const fix = `Try the script with \`psp login ${shellWord(name)}\`.`;
  const { uses } = await leased.store.history(name);
  if (uses.some(({ action, at }) => action === SCRIPT_FAILED && Date.parse(at) >= askedAt)) {
    throw new PspError(
      "not_logged_in",
      `${subject}, and its login script has just failed for another process.`,
      fix,
    );
  }
  options.onNotice?.(`${subject}. Running its login script.`);
  try {
    await logInAgain(leased, options, app);
  } catch (cause) {
    if (
      !(cause instanceof PspError) ||
      !hasCode(cause, "login_failed", "not_logged_in", "requirement_unmet", "command_failed", "timeout")
    )
      throw cause;
    await leased.store.get(name, { use: SCRIPT_FAILED });
    throw new PspError("not_logged_in", `${subject}. ${cause.message}`, fix, { cause });
  }
}
