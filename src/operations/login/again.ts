import { PspError } from "../../base/errors.js";
import { shellWord } from "../../store/names.js";
import type { Held } from "../named/open-store.js";
import type { Host, TaskOptions } from "../options.js";
import { otherIdentities, performLogin } from "./perform.js";
import { findScript } from "./script.js";

/**
 * Runs the session's login script once, under the caller's lease, and stores the outcome as a new
 * generation, which `held.stored` then is. Close any browser on the session's kept profile first.
 */
export async function logInAgain(held: Held, { signal, onProgress }: TaskOptions, host: Host): Promise<void> {
  const earlier = held.stored;
  const { id, name, revision } = earlier.record;
  const { loginUrl, loginScript, profilePath } = earlier.setup;
  const byHand = `psp login ${shellWord(name)}`;
  if (!loginUrl || !loginScript) {
    const message = `The session ${JSON.stringify(name)} has no login script.`;
    throw new PspError("login_failed", message, `Give it one with \`${byHand} URL --script FILE\`.`);
  }
  await held.lease.assertHeld();
  await performLogin(
    {
      name,
      earlier,
      setup: { ...earlier.setup, loginUrl, loginScript: await findScript(loginScript) },
      resume: profilePath ? earlier.session : undefined,
      save: { reason: "login script", ifRevision: revision, ifId: id },
      async approve(outcome) {
        await held.lease.assertHeld();
        const [change] = otherIdentities(outcome, earlier);
        if (!change) return;
        const message = `The script logged in as ${change}, so the stored session was left as it was.`;
        throw new PspError("requirement_unmet", message, `If that is right, run \`${byHand}\`.`);
      },
    },
    { signal, onProgress },
    host,
  );
  const latest = await held.store.get(name);
  // Someone else's login may have followed at once. The caller's next commit must then conflict.
  if (latest.record.revision === revision + 1) held.stored = latest;
}
