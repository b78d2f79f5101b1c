import { hasCode, PspError } from "../../base/errors.js";
import { shellWord } from "../../store/names.js";
import { cancelled } from "../../system/deadline.js";
import { logInAgain } from "../login/again.js";
import { otherIdentities } from "../login/perform.js";
import { loginProblem, probeHeld, refuseOtherDigest } from "../named/check.js";
import type { Held } from "../named/open-store.js";
import { writeBack } from "../named/write-back.js";
import type { Host } from "../options.js";
import { examine } from "./examine.js";
import type { Jar, JarKind } from "./jar.js";
import { lease } from "./lease.js";
import type { SessionChoice, UseOptions } from "./options.js";

const SCRIPT_FAILED = "login script failed";

export interface Begun<J extends Jar> {
  held: Held;
  jar: J;
}

export interface BeginOptions extends UseOptions {
  /** What others see in the lease, and the reason in the history. */
  purpose: string;
  /** When the person asked, in Unix milliseconds. By default, now. */
  askedAt?: number;
  /** The chosen session, if the caller has leased it already. */
  leased?: Held;
}

/** Leases a session, fills a jar with it and checks it. From a pool, a dead session is passed over. */
export async function begin<J extends Jar>(
  choice: SessionChoice,
  kind: JarKind<J>,
  options: BeginOptions,
  host: Host,
): Promise<Begun<J>> {
  const { askedAt = Date.now() } = options;
  const skip = new Set<string>();
  for (let { leased } = options; ; leased = undefined) {
    const held = leased ?? (await lease(choice, { ...options, skip }, host));
    try {
      if (options.digest !== undefined) refuseOtherDigest(held.stored.record, options.digest);
      return { held, jar: await fillAlive(held, kind, askedAt, options, host) };
    } catch (error) {
      await held.lease.release();
      if (typeof choice === "string" || !hasCode(error, "not_logged_in", "requirement_unmet")) throw error;
      options.onNotice?.(`${(error as PspError).message} Trying another.`);
      skip.add(held.stored.record.name);
    }
  }
}

async function fillAlive<J extends Jar>(
  held: Held,
  kind: JarKind<J>,
  askedAt: number,
  options: UseOptions,
  host: Host,
): Promise<J> {
  try {
    return await fill(held, kind, options, host);
  } catch (error) {
    if (!hasCode(error, "not_logged_in") || !held.stored.setup.loginScript || host.serving) throw error;
    await runLoginScript(held, askedAt, options, host);
    return fill(held, kind, options, host);
  }
}

async function fill<J extends Jar>(
  held: Held,
  kind: JarKind<J>,
  options: UseOptions,
  host: Host,
): Promise<J> {
  const before = held.stored;
  const refuseDead = async (): Promise<void> => {
    if (options.signal?.aborted) throw cancelled();
    const problem = await loginProblem(held.stored, options, host);
    if (problem && !options.allowLoggedOut) throw problem;
    // A run that was killed after an unchecked save can leave this behind.
    for (const change of otherIdentities(held.stored, before))
      options.onNotice?.(
        `The login is now ${change}. \`psp history ${shellWord(before.record.name)}\` shows what changed it.`,
      );
  };
  if (!kind.live) {
    await probeHeld(held, options, host);
    await refuseDead();
    return kind.open(held.stored);
  }
  const jar = await kind.open(held.stored);
  try {
    const { health, read, change, failure } = await examine(
      held,
      jar,
      { ...options, unattended: true },
      host,
    );
    await writeBack(held, change, { reason: "probe" }, host);
    jar.saved(read);
    if (failure) throw failure;
    held.stored = { ...held.stored, ...(await held.lease.setHealth(health, held.stored.record.revision)) };
    await refuseDead();
    return jar;
  } catch (error) {
    await jar.close();
    throw error;
  }
}

/** Those who waited while the script failed do not each try again, which could lock the account. */
async function runLoginScript(held: Held, askedAt: number, options: UseOptions, host: Host): Promise<void> {
  const { name } = held.stored.record;
  const subject = `The session ${JSON.stringify(name)} is logged out`;
  const fix = `Try the script with \`psp login ${shellWord(name)}\`.`;
  const { uses } = await held.store.history(name);
  if (uses.some(({ action, at }) => action === SCRIPT_FAILED && Date.parse(at) >= askedAt)) {
    throw new PspError(
      "not_logged_in",
      `${subject}, and its login script has just failed for another process.`,
      fix,
    );
  }
  options.onNotice?.(`${subject}. Running its login script.`);
  try {
    await logInAgain(held, options, host);
  } catch (cause) {
    if (
      !(cause instanceof PspError) ||
      !hasCode(cause, "login_failed", "not_logged_in", "requirement_unmet", "command_failed", "timeout")
    )
      throw cause;
    await held.store.get(name, { use: SCRIPT_FAILED });
    throw new PspError("not_logged_in", `${subject}. ${cause.message}`, fix, { cause });
  }
}
