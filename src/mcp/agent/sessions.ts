import { hasCode, PspError } from "../../base/errors.js";
import { type CheckOptions, checkNamed, loginProblem, refuseOtherDigest } from "../../checkout/check.js";
import { removeNamed } from "../../named/records.js";
import { saveNamed } from "../../named/save.js";
import { cloneNamed } from "../../operations/copy.js";
import { createSession } from "../../session/create.js";
import { emptyState } from "../../session/state.js";
import type { SessionInfo } from "../../store/store.js";
import type { TaskOptions } from "../../system/task.js";
import type { McpContext } from "./context.js";
import type { Loaded } from "./loaded.js";
import { admitTarget, findAllowed } from "./policy.js";

// What an agent may do with stored sessions, which may or may not be loaded at its desk.

/** Stores an empty session and loads it. */
export async function createEmpty(
  name: string,
  options: TaskOptions & { tags?: string[] },
  mcp: McpContext,
): Promise<Loaded> {
  const { tags, ...task } = options;
  await admitTarget(name, tags, mcp.host);
  const session = createSession(emptyState(), { name, source: { type: "chrome", captureMethod: "cdp" } });
  const { record } = await saveNamed(name, session, { tags, replace: false, reason: "create" }, mcp.host);
  try {
    return await mcp.load(record.name, task);
  } catch (error) {
    // Someone else may have begun to use it, and then it stays.
    await removeNamed(record.name, { ifRevision: record.revision }, mcp.host).catch((second: unknown) => {
      if (!hasCode(second, "lease_held", "revision_conflict")) throw second;
    });
    throw error;
  }
}

/** Checks the login in its live browser, and saves it if it is still the same one. */
export async function saveLoaded(loaded: Loaded, mcp: McpContext): Promise<SessionInfo> {
  await loaded.inTurn(() => loaded.use.save());
  return mcp.read(loaded.name);
}

/** A loaded session is saved first, so that the copy is of what the agent sees. */
export async function cloneAllowed(
  reference: string | undefined,
  name: string,
  tags: string[] | undefined,
  mcp: McpContext,
): Promise<SessionInfo & { warning?: string }> {
  const { record } = await findAllowed(reference ?? mcp.get().name, mcp.host);
  await admitTarget(name, tags ?? record.tags, mcp.host);
  const loaded = mcp.peek(record.name);
  if (loaded) await saveLoaded(loaded, mcp);
  return cloneNamed(record.name, name, { tags }, mcp.host);
}

export async function deleteAllowed(reference: string, mcp: McpContext): Promise<string> {
  const { name } = (await findAllowed(reference, mcp.host)).record;
  if (mcp.peek(name))
    throw new PspError("bad_usage", `${JSON.stringify(name)} is loaded.`, "Call session_close first.");
  await removeNamed(name, {}, mcp.host);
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
  mcp: McpContext,
): Promise<Checked> {
  const { host } = mcp;
  const info = await findAllowed(reference ?? mcp.get().name, host);
  const { name } = info.record;
  const loaded = mcp.peek(name);
  if (!loaded) {
    await mcp.read(name);
    const { cached, problem } = await checkNamed(name, options, host);
    return { ...(await findAllowed(name, host)), cached, problem };
  }
  if (options.digest !== undefined) refuseOtherDigest(info.record, options.digest);
  try {
    await saveLoaded(loaded, mcp);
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
