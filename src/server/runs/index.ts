import * as z from "zod";
import { PspError } from "../../base/errors.js";
import { ADMIN } from "../../contract/api.js";
import { RUNS_PATH, type Run, runListSchema, runReportSchema, runSchema } from "../../contract/runs.js";
import type { Caller, ServerContext } from "../context.js";
import { Runs } from "./runs.js";

const RUN = `${RUNS_PATH}/:id`;

/** The reports of jobs, for the dashboard's run page. */
export function runsPlugin(context: ServerContext): void {
  const runs = new Runs(context.records("run"));
  const announce = (type: "run.updated" | "run.deleted", run: Run, { user }: Caller): Promise<void> =>
    context.notify({ users: [...new Set([run.owner, user, ADMIN])] }, { type, runId: run.id });

  context.route(
    "listRuns",
    {
      method: "GET",
      path: RUNS_PATH,
      summary: "The caller's runs, or for an admin everyone's, newest first.",
      query: z.object({
        limit: z.coerce.number().int().min(1).max(1000).default(50),
        offset: z.coerce.number().int().min(0).default(0),
      }),
      response: runListSchema,
    },
    async ({ caller, query: { limit, offset } }) => {
      const all = await runs.list(caller);
      const page = all.slice(offset, offset + limit).map(({ timeline: _, ...summary }) => summary);
      return { runs: page, total: all.length, limit, offset };
    },
  );

  context.route(
    "getRun",
    { method: "GET", path: RUN, summary: "One run, with its timeline.", response: runSchema },
    (call) => runs.get(call.caller, call.param("id")),
  );

  context.route(
    "reportRun",
    {
      method: "PUT",
      path: RUN,
      summary: "A job's report on itself. The answer says whether a person has confirmed.",
      body: runReportSchema,
      response: runSchema,
    },
    async (call) => {
      const id = call.param("id");
      if (!z.uuid().safeParse(id).success)
        throw new PspError("invalid_input", "A run's id must be a UUID.", "Make a new one for each run.");
      const { run, changed } = await runs.report(call.caller, id, call.body);
      if (changed) await announce("run.updated", run, call.caller);
      return run;
    },
  );

  context.route(
    "confirmInteraction",
    {
      method: "POST",
      path: `${RUN}/interactions/:interactionId/confirm`,
      summary: "Tell a waiting job that the person is done. It answers 404 if the job no longer waits.",
      response: runSchema,
    },
    async (call) => {
      const run = await runs.confirm(call.caller, call.param("id"), call.param("interactionId"));
      await announce("run.updated", run, call.caller);
      return run;
    },
  );

  context.route(
    "deleteRun",
    { method: "DELETE", path: RUN, summary: "Forget a run. One that is still going reports again." },
    async (call) => announce("run.deleted", await runs.delete(call.caller, call.param("id")), call.caller),
  );
}
