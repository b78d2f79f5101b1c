import { isDeepStrictEqual } from "node:util";
import { PspError } from "../../base/errors.js";
import { RUN_LOST_MS, type Run, type RunReport, type RunStatus } from "../../contract/runs.js";
import type { Caller } from "../context.js";
import type { Records, SharedRecord } from "../records.js";

const KEEP_MS = 30 * 86_400_000;
/** For each user. A list opens every record, so their number must be bounded. */
const MAX_KEPT = 500;

interface Kept extends Pick<Run, "confirmed"> {
  report: RunReport;
  /** By the server's clock. Only the job's own reports update it. */
  heardAt: string;
}

type KeptRun = Omit<SharedRecord<Kept>, "updatedAt">;

/** Another user's run is answered as if it did not exist. */
export class Runs {
  constructor(private readonly records: Records<Kept>) {}

  async list({ admin, user }: Caller): Promise<Run[]> {
    const runs = (await this.records.list({ owner: admin ? undefined : user })).map(toRun);
    return runs.sort((a, b) => Date.parse(b.startedAt) - Date.parse(a.startedAt));
  }

  async get(caller: Caller, id: string): Promise<Run> {
    return toRun(seenBy(caller, await this.records.get(id)));
  }

  /** `changed` is false for a heartbeat, and for a report that a later one has overtaken. */
  async report({ user }: Caller, id: string, report: RunReport): Promise<{ run: Run; changed: boolean }> {
    let before: KeptRun | undefined;
    const value = await this.records.update(id, (current) => {
      before = current;
      if (current && current.owner !== user) throw noSuchRun();
      if (current && current.value.report.sequence >= report.sequence) return undefined;
      const heardAt = new Date().toISOString();
      return { owner: user, value: { ...current?.value, report, heardAt }, ttlMs: KEEP_MS };
    });
    if (!before) await this.#dropOldest(user);
    const run = toRun({ id, owner: user, value: value as Kept });
    return {
      run,
      changed: !before || !isDeepStrictEqual(withoutHeartbeat(toRun(before)), withoutHeartbeat(run)),
    };
  }

  async confirm(caller: Caller, id: string, interactionId: string): Promise<Run> {
    await this.records.update(id, (current) => {
      const kept = seenBy(caller, current);
      const { status, interaction } = toRun(kept);
      if (status !== "waiting" || interaction?.id !== interactionId)
        throw new PspError("not_found", "The run is no longer waiting for that.", "Look at the run again.");
      const confirmed = { interactionId, by: caller.user, at: new Date().toISOString() };
      return { owner: kept.owner, value: { ...kept.value, confirmed }, ttlMs: KEEP_MS };
    });
    return this.get(caller, id);
  }

  async delete(caller: Caller, id: string): Promise<Run> {
    const run = await this.get(caller, id);
    await this.records.delete(id);
    return run;
  }

  async #dropOldest(owner: string): Promise<void> {
    for (const { id } of (await this.records.list({ owner })).slice(MAX_KEPT)) await this.records.delete(id);
  }
}

function toRun({ id, owner, value }: KeptRun): Run {
  const { report, heardAt: updatedAt, confirmed } = value;
  return { ...report, id, owner, status: statusOf(value), updatedAt, confirmed };
}

function statusOf({ report: { endedAt, error, interaction }, heardAt }: Kept): RunStatus {
  if (error) return error.code === "host_browser_bridge_unavailable" ? "setup_required" : "failed";
  if (endedAt) return "succeeded";
  if (Date.now() - Date.parse(heardAt) > RUN_LOST_MS) return "lost";
  return interaction ? "waiting" : "running";
}

function withoutHeartbeat({ sequence: _, updatedAt: __, ...rest }: Run): object {
  return rest;
}

function seenBy({ admin, user }: Caller, kept: KeptRun | undefined): KeptRun {
  if (kept && (admin || kept.owner === user)) return kept;
  throw noSuchRun();
}

function noSuchRun(): PspError {
  return new PspError("not_found", "There is no such run.", "See the list of runs. Old ones are dropped.");
}
