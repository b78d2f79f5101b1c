import { setTimeout as delay } from "node:timers/promises";
import type { AppContext } from "../app/context.js";
import { infoIn, openStore } from "../app/open-store.js";
import { hasCode, PspError } from "../base/errors.js";
import { canonicalJson } from "../base/json.js";
import { type Health, type Manifest, manifestOf } from "../contract/manifest.js";
import type { Holder, SessionRecord } from "../contract/record.js";
import type { LoginSetup, ProbeInput } from "../contract/setup.js";
import { detectHealth } from "../health/detect.js";
import { onDemandRunners } from "../health/on-demand.js";
import { probeHealth } from "../health/probe.js";
import { type Requirement, unmet } from "../health/require.js";
import type { ProbeContext, ProbeRunner, ProbeRunners } from "../health/runner.js";
import { loadServices } from "../health/services.js";
import { refuseExpiredRecord } from "../named/records.js";
import { trustSetup, withProbe } from "../named/setup.js";
import { withoutQuery } from "../session/items.js";
import { labelled } from "../store/contents.js";
import { leaseHeld } from "../store/errors.js";
import { shellWord } from "../store/names.js";
import type { SessionInfo } from "../store/store.js";
import { cancelled } from "../system/deadline.js";
import type { TaskOptions } from "../system/task.js";
import { type LeasedSession, withLease } from "./leased-session.js";
import { writeBack } from "./write-back.js";

const CACHE_MS = 5 * 60_000;
const PROBE_TIMEOUT_MS = 10_000;
const OTHER_CHECK_MS = 120_000;
const PURPOSE = "check";

export interface ProbeOptions extends TaskOptions {
  require?: Requirement[];
  /** Those of a live browser that holds the jar. Without them, one is started for a probe that needs it. */
  runners?: ProbeRunners;
  /** For each request. */
  timeoutMs?: number;
}

export interface CheckOptions extends ProbeOptions {
  /** Accept no result from before `askedAt`. */
  fresh?: boolean;
  /** When the person asked, in Unix milliseconds. By default, now. */
  askedAt?: number;
  /** The state that the caller was handed. It is verified before a probe can rotate it. */
  digest?: string;
  /** How long to wait for a holder that is not a check, before settling for the cached result. */
  waitMs?: number;
  /** These three change the session's probes first. */
  probe?: ProbeInput;
  clearProbes?: boolean;
  trustProbes?: boolean;
  allowExpired?: boolean;
}

/**
 * What `sessions.check` found. A dead login is in `problem`, and is not thrown.
 * @example
 * ```ts
 * const { problem }: CheckResult = await sessions.check("work");
 * if (problem) console.error(problem.message, problem.fix);
 * ```
 */
export interface CheckResult {
  manifest: Manifest;
  /** No probe was sent by this call. */
  cached: boolean;
  /** Whose lease kept a probe from being sent. */
  heldBy?: Holder;
  /** Set if it is logged out, or if what was required is not proven. */
  problem?: PspError;
}

/** Says whether a stored login is alive and whose it is. Throws `digest_mismatch` for another state. */
export async function checkNamed(
  reference: string,
  options: CheckOptions,
  app: AppContext,
): Promise<CheckResult> {
  const { askedAt = Date.now(), waitMs = 0, signal } = options;
  const store = openStore(app);
  const edit = await setupEdit(options, app);
  const began = performance.now();
  const admit = ({ record }: SessionInfo): void => {
    if (!options.allowExpired) refuseExpiredRecord(record);
    if (options.digest !== undefined) refuseOtherDigest(record, options.digest);
  };
  const result = async (info: SessionInfo, cached: boolean, heldBy?: Holder): Promise<CheckResult> => ({
    manifest: manifestOf(info.record, info.health),
    cached,
    heldBy,
    problem: await loginProblem(info, options, app),
  });

  for (;;) {
    if (signal?.aborted) throw cancelled();
    const info = await infoIn(store, reference);
    admit(info);
    const editing = edit !== undefined && edit((await store.get(reference)).setup) !== undefined;
    if (!editing && isUsable(info.health, askedAt, options)) return result(info, true);
    if (info.holder) {
      // Another check ends soon, and its result will do for this one.
      const patience = info.holder.purpose === PURPOSE ? Math.max(waitMs, OTHER_CHECK_MS) : waitMs;
      if (performance.now() - began >= patience) {
        if (editing) throw leaseHeld(info.record.name, info.holder);
        return result(info, true, info.holder);
      }
      options.onProgress?.({ step: `Waiting for process ${info.holder.owner.pid} (${info.holder.purpose})` });
      await delay(50);
      continue;
    }
    try {
      return await withLease(reference, { purpose: PURPOSE, signal }, app, async (leased) => {
        admit(leased.stored);
        const setup = edit?.(leased.stored.setup);
        if (setup) await changeSetup(leased, setup, app);
        const cached = isUsable(leased.stored.health, askedAt, options);
        if (!cached) await probeHeld(leased, options, app);
        return result(leased.stored, cached);
      });
    } catch (error) {
      if (!hasCode(error, "lease_held")) throw error;
    }
  }
}

/** Probes a session whose lease the caller holds, saving what the site rotates and then the result. */
export async function probeHeld(
  leased: LeasedSession,
  options: ProbeOptions,
  app: AppContext,
): Promise<Health> {
  const { setup, health: previous } = leased.stored;
  const services = await loadServices(app.settings.pspHome);
  const context: ProbeContext = {
    session: () => leased.stored.session,
    timeoutMs: options.timeoutMs ?? PROBE_TIMEOUT_MS,
    async beforeRequest() {
      if (options.signal?.aborted) throw cancelled();
      await leased.lease.assertHeld();
    },
    save: async (change) => void (await writeBack(leased, change, { reason: "probe" }, app)),
  };
  const wanted = options.require?.map(({ service }) => service.toLowerCase());
  const runners = options.runners ?? defaultRunners(setup, options, app);
  const health = await probeHealth({ setup, services, previous, wanted }, context, runners);
  leased.stored = {
    ...leased.stored,
    ...(await leased.lease.setHealth(health, leased.stored.record.revision)),
  };
  return health;
}

/** Runners for a session that is in no browser. A probe that needs one has its own, while it lasts. */
export function defaultRunners(setup: LoginSetup, options: TaskOptions, app: AppContext): ProbeRunners {
  const run: ProbeRunner = (probe, context) => {
    const { runners, close } = onDemandRunners(setup, options, app);
    return runners[probe.kind](probe, context).finally(close);
  };
  return { http: run, browser: run };
}

/** Stores other probes, login settings or proxy for a held session. Its cached result no longer counts. */
async function changeSetup(leased: LeasedSession, setup: LoginSetup, app: AppContext): Promise<void> {
  const { session, record, health: before } = leased.stored;
  const services = await loadServices(app.settings.pspHome);
  const health = detectHealth({
    cookies: session.cookies,
    setup,
    services,
    previous: { ...before, services: [] },
  });
  const info = await leased.lease.commit({ session, setup, health, reason: "settings" }, record.revision);
  leased.stored = { ...info, setup, session: labelled(session, info.record) };
}

/** The change that the options ask for, as a function that gives undefined where it is already made. */
async function setupEdit(
  { probe, clearProbes, trustProbes }: CheckOptions,
  app: AppContext,
): Promise<((setup: LoginSetup) => LoginSetup | undefined) | undefined> {
  if (!probe && !clearProbes && !trustProbes) return undefined;
  const services = await loadServices(app.settings.pspHome);
  return (before) => {
    let setup = clearProbes ? { ...before, probes: [] } : before;
    if (probe) setup = withProbe(setup, probe, services);
    if (trustProbes) setup = trustSetup(setup);
    return canonicalJson(setup) === canonicalJson(before) ? undefined : setup;
  };
}

function isUsable({ checkedAt, status, services }: Health, askedAt: number, options: CheckOptions): boolean {
  const at = Date.parse(checkedAt ?? "");
  const now = Date.now();
  const required = (options.require ?? []).map(({ service }) =>
    services.find((one) => [one.service, one.site].includes(service.toLowerCase())),
  );
  if (!(at <= now) || required.includes(undefined)) return false;
  if (at > askedAt) return true;
  const decided = status !== "unknown" && required.every((one) => one?.status !== "unknown");
  const lapsed = services.some(({ expires = "" }) => Date.parse(expires) <= now);
  return !options.fresh && decided && !lapsed && now - at < CACHE_MS;
}

export function refuseOtherDigest({ name, digest }: SessionRecord, expected: string): void {
  const hex = /^(?:sha256:)?([0-9a-f]{64})$/.exec(expected.toLowerCase())?.[1];
  if (!hex) throw new PspError("bad_usage", "That is not a digest.", "Copy it whole from `psp manifest`.");
  if (digest === `sha256:${hex}`) return;
  throw new PspError(
    "digest_mismatch",
    `The session ${JSON.stringify(name)} is not in the expected state: its digest is ${digest}.`,
    `Ask for the latest digest. \`psp history ${shellWord(name)}\` shows what changed it; a probe that rotates a cookie does.`,
  );
}

/** Why this session should not be used, if there is a reason. With requirements, only they count. */
export async function loginProblem(
  { record, health }: SessionInfo,
  { require = [], digest }: Pick<CheckOptions, "require" | "digest">,
  app: AppContext,
): Promise<PspError | undefined> {
  const subject = `The session ${JSON.stringify(record.name)}`;
  const counts = (service: string, site: string): boolean =>
    require.length === 0
      ? health.status === "anonymous"
      : require.some((one) => [service, site].includes(one.service.toLowerCase()));
  const dead = health.services.find((one) => one.status === "anonymous" && counts(one.service, one.site));
  if (dead) {
    const known = (await loadServices(app.settings.pspHome)).find(({ id }) => id === dead.service);
    const { setup } = await openStore(app).get(record.name);
    const url = withoutQuery(
      setup.loginUrl ?? known?.loginUrl ?? dead.evidence.url ?? `https://${dead.site}`,
    );
    // A stored URL is shown without its query, so it is better left for `psp login` to look up.
    const where = setup.loginUrl && setup.loginUrl !== url ? "" : ` ${shellWord(url)}`;
    const fix = `Log in again with \`psp login ${shellWord(record.name)}${where}\`.`;
    return new PspError("not_logged_in", `${subject} is logged out of ${dead.service}.`, fix);
  }
  const reasons = require.flatMap((requirement) => unmet(health, requirement) ?? []);
  if (digest !== undefined && require.length === 0 && health.status === "unknown")
    reasons.push("its login is not proven");
  if (reasons.length === 0) return undefined;
  const fix =
    "Use another session (`psp list`), or give this one a probe that proves it (`psp check --probe`).";
  return new PspError("requirement_unmet", `${subject} will not do: ${reasons.join("; ")}.`, fix);
}
