import type { AppContext } from "../app/context.js";
import { PspError } from "../base/errors.js";
import { otherIdentities, performLogin } from "../login/perform.js";
import { findScript } from "../login/script.js";
import { shellWord } from "../store/names.js";
import type { TaskOptions } from "../system/task.js";
import type { LeasedSession } from "./leased-session.js";

/**
 * Runs the session's login script once, under the caller's lease, and stores the outcome as a new
 * generation, which `held.stored` then is. Close any browser on the session's kept profile first.
 */
export async function logInAgain(
  leased: LeasedSession,
  { signal, onProgress }: TaskOptions,
  app: AppContext,
): Promise<void> {
  const earlier = leased.stored;
  const { id, name, revision } = earlier.record;
  const { loginUrl, loginScript, profilePath } = earlier.setup;
  const byHand = `psp login ${shellWord(name)}`;
  if (!loginUrl || !loginScript) {
    const message = `The session ${JSON.stringify(name)} has no login script.`;
    throw new PspError("login_failed", message, `Give it one with \`${byHand} URL --script FILE\`.`);
  }
  await leased.lease.assertHeld();
  await performLogin(
    {
      name,
      earlier,
      setup: { ...earlier.setup, loginUrl, loginScript: await findScript(loginScript) },
      resume: profilePath ? earlier.session : undefined,
      save: { reason: "login script", ifRevision: revision, ifId: id },
      async approve(outcome) {
        await leased.lease.assertHeld();
        const [change] = otherIdentities(outcome, earlier);
        if (!change) return;
        const message = `The script logged in as ${change}, so the stored session was left as it was.`;
        throw new PspError("requirement_unmet", message, `If that is right, run \`${byHand}\`.`);
      },
    },
    { signal, onProgress },
    app,
  );
  const latest = await leased.store.get(name);
  // Someone else's login may have followed at once. The caller's next commit must then conflict.
  if (latest.record.revision === revision + 1) leased.stored = latest;
}
