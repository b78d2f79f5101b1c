import type { AppContext } from "../app/context.js";
import { hasCode, messageOf } from "../base/errors.js";
import { describeChange, identityChanges } from "../health/require.js";
import { loginProblem, refuseOtherDigest } from "../named/problems.js";
import { shellWord } from "../store/names.js";
import type { StoredSession } from "../store/store.js";
import { cancelled } from "../system/deadline.js";
import { lease } from "./lease.js";
import type { LeasedSession } from "./leased-session.js";
import type { LiveSession, LiveSessionKind } from "./live-session.js";
import { runLoginScript } from "./log-in-again.js";
import type { CheckoutOptions, SessionChoice, UseOptions } from "./options.js";
import { probeLive, probeStored } from "./probe.js";
import { writeBack } from "./write-back.js";

/** The first half of a checkout: lease, restore and check. From a pool, a dead session is passed over. */
export async function startSession<Live extends LiveSession>(
  choice: SessionChoice,
  kind: LiveSessionKind<Live>,
  options: CheckoutOptions,
  app: AppContext,
): Promise<{ leased: LeasedSession; live: Live }> {
  const { askedAt = Date.now() } = options;
  const skip = new Set<string>();
  for (let given = options.leased; ; given = undefined) {
    const leased = given ?? (await lease(choice, { ...options, skip }, app));
    try {
      if (options.digest !== undefined) refuseOtherDigest(leased.stored.record, options.digest);
      const live = await openChecked(leased, kind, options).catch(async (error: unknown) => {
        if (!hasCode(error, "not_logged_in") || !leased.stored.setup.loginScript || app.serving) throw error;
        await runLoginScript(leased, askedAt, options);
        return openChecked(leased, kind, options);
      });
      return { leased, live };
    } catch (error) {
      await leased.release();
      if (typeof choice === "string" || !hasCode(error, "not_logged_in", "requirement_unmet")) throw error;
      options.onNotice?.(`${messageOf(error)} Trying another.`);
      skip.add(leased.stored.record.name);
    }
  }
}

async function openChecked<Live extends LiveSession>(
  leased: LeasedSession,
  kind: LiveSessionKind<Live>,
  options: UseOptions,
): Promise<Live> {
  const before = leased.stored;
  if (!kind.canProbe) {
    await probeStored(leased, options);
    await refuseDead(leased, before, options);
    return kind.open(leased.stored);
  }
  const live = await kind.open(before);
  try {
    const { session, health, change, failure } = await probeLive(leased, live, {
      ...options,
      unattended: true,
    });
    await writeBack(leased, session, { occasion: "own", reason: "probe" });
    live.saved(change);
    if (failure) throw failure;
    await leased.setHealth(health);
    await refuseDead(leased, before, options);
    return live;
  } catch (error) {
    await live.close();
    throw error;
  }
}

async function refuseDead(
  { stored, app }: LeasedSession,
  before: StoredSession,
  options: UseOptions,
): Promise<void> {
  if (options.signal?.aborted) throw cancelled();
  const problem = await loginProblem(stored, options, app);
  if (problem && !options.allowLoggedOut) throw problem;
  // A run that was killed after an unchecked save can leave someone else's login behind.
  const history = `psp history ${shellWord(stored.record.name)}`;
  for (const change of identityChanges(before.health, stored.health))
    options.onNotice?.(`The login is now ${describeChange(change)}. \`${history}\` shows what changed it.`);
}
