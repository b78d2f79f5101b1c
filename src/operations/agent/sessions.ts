import { hasCode, PspError } from "../../base/errors.js";
import { createSession } from "../../session/create.js";
import { emptyState } from "../../session/state.js";
import type { SessionInfo } from "../../store/store.js";
import { type CheckOptions, checkNamed, loginProblem, refuseOtherDigest } from "../named/check.js";
import { cloneNamed } from "../named/copy.js";
import { removeNamed } from "../named/records.js";
import { saveNamed } from "../named/save.js";
import type { TaskOptions } from "../options.js";
import type { Desk } from "./desk.js";
import type { Loaded } from "./loaded.js";
import { admitTarget, findAllowed } from "./policy.js";

// What an agent may do with stored sessions, which may or may not be loaded at its desk.

/** Stores an empty session and loads it. */
export async function createEmpty(
  name: string,
  options: TaskOptions & { tags?: string[] },
  desk: Desk,
): Promise<Loaded> {
  const { tags, ...task } = options;
  await admitTarget(name, tags, desk.host);
  const session = createSession(emptyState(), { name, source: { type: "chrome", captureMethod: "cdp" } });
  const { record } = await saveNamed(name, session, { tags, replace: false, reason: "create" }, desk.host);
  try {
    return await desk.load(record.name, task);
  } catch (error) {
    // Someone else may have begun to use it, and then it stays.
    await removeNamed(record.name, { ifRevision: record.revision }, desk.host).catch((second: unknown) => {
      if (!hasCode(second, "lease_held", "revision_conflict")) throw second;
    });
    throw error;
  }
}

/** Checks the login in its live browser, and saves it if it is still the same one. */
export async function saveLoaded(loaded: Loaded, desk: Desk): Promise<SessionInfo> {
  await loaded.inTurn(() => loaded.use.save());
  return desk.read(loaded.name);
}

/** A loaded session is saved first, so that the copy is of what the agent sees. */
export async function cloneAllowed(
  reference: string | undefined,
  name: string,
  tags: string[] | undefined,
  desk: Desk,
): Promise<SessionInfo & { warning?: string }> {
  const { record } = await findAllowed(reference ?? desk.get().name, desk.host);
  await admitTarget(name, tags ?? record.tags, desk.host);
  const loaded = desk.peek(record.name);
  if (loaded) await saveLoaded(loaded, desk);
  return cloneNamed(record.name, name, { tags }, desk.host);
}

export async function deleteAllowed(reference: string, desk: Desk): Promise<string> {
  const { name } = (await findAllowed(reference, desk.host)).record;
  if (desk.peek(name))
    throw new PspError("bad_usage", `${JSON.stringify(name)} is loaded.`, "Call session_close first.");
  await removeNamed(name, {}, desk.host);
  return name;
}

export interface Checked extends SessionInfo {
  /** No probe was sent by this call. */
  cached: boolean;
  problem?: PspError;
}

/** A loaded session is probed in its own browser, since a second jar could spend its token. */
export async function checkAllowed(
  reference: string | undefined,
  options: Pick<CheckOptions, "require" | "digest" | "fresh" | "signal" | "onProgress">,
  desk: Desk,
): Promise<Checked> {
  const { host } = desk;
  const info = await findAllowed(reference ?? desk.get().name, host);
  const { name } = info.record;
  const loaded = desk.peek(name);
  if (!loaded) {
    await desk.read(name);
    const { cached, problem } = await checkNamed(name, options, host);
    return { ...(await findAllowed(name, host)), cached, problem };
  }
  if (options.digest !== undefined) refuseOtherDigest(info.record, options.digest);
  try {
    await saveLoaded(loaded, desk);
    const saved = await findAllowed(name, host);
    return { ...saved, cached: false, problem: await loginProblem(saved, options, host) };
  } catch (problem) {
    if (!(problem instanceof PspError) || !hasCode(problem, "not_logged_in", "requirement_unmet"))
      throw problem;
    // The store keeps the last good state, but the question was about the live one.
    const status = problem.code === "not_logged_in" ? "anonymous" : "unknown";
    return { ...info, health: { status, services: [] }, cached: false, problem };
  }
}
