import * as z from "zod";

// A run belongs to the user whose key reported it, and only that user and admins see it.
// Their WebSockets get a `runEventSchema` message for each change.

export const MAX_TIMELINE = 200;
/** A job repeats its report this often. */
export const RUN_HEARTBEAT_MS = 15_000;
/** A run that has been silent for this long is `lost`. No event announces that: compare `updatedAt`. */
export const RUN_LOST_MS = 60_000;

const line = z.string().max(200);
const text = z.string().max(2000);
const time = z.iso.datetime();

export const runErrorSchema = z.object({
  code: line.describe("A PSP error code."),
  message: text,
  fix: text.describe("May hold several lines to paste."),
});

const interactionSchema = z.object({
  id: z.uuid(),
  kind: z.literal("host_browser_required"),
  message: text,
  since: time,
  deadline: time,
});

const timelineEntrySchema = z.object({
  at: time,
  type: z.enum([
    "started",
    "browser_acquired",
    "note",
    "warning",
    "interaction_required",
    "interaction_completed",
    "interaction_failed",
    "succeeded",
    "failed",
  ]),
  message: text,
});

/** All that a job knows of its run. Each report replaces the last, so a missed one costs nothing. */
export const runReportSchema = z.object({
  name: line.describe("The job's name."),
  session: line.optional(),
  host: line.describe("Where the job runs."),
  sequence: z.int().nonnegative().describe("Counts reports. One that arrives late is ignored."),
  browser: z.enum(["bridge", "local"]).optional(),
  startedAt: time,
  endedAt: time.optional(),
  interaction: interactionSchema.optional().describe("What the job is waiting for now."),
  error: runErrorSchema.optional(),
  timeline: z.array(timelineEntrySchema).max(MAX_TIMELINE),
});

const runStatusSchema = z
  .enum(["running", "waiting", "succeeded", "failed", "setup_required", "lost"])
  .describe("`setup_required` is a failure with host_browser_bridge_unavailable: show its fix.");

export const runSchema = runReportSchema.extend({
  id: z.uuid(),
  owner: z.string(),
  status: runStatusSchema,
  updatedAt: time,
  confirmed: z
    .object({ interactionId: z.uuid(), by: z.string(), at: time })
    .optional()
    .describe("The latest confirmation. The job learns of it within a second or two."),
});

const runSummarySchema = runSchema.omit({ timeline: true });

export const runListSchema = z.object({
  runs: z.array(runSummarySchema),
  total: z.int(),
  limit: z.int(),
  offset: z.int(),
});

/** Fetch the run to see what changed. */
export const runEventSchema = z.object({
  type: z.enum(["run.updated", "run.deleted"]),
  runId: z.uuid(),
});

export type RunError = z.infer<typeof runErrorSchema>;
export type Interaction = z.infer<typeof interactionSchema>;
export type TimelineEntry = z.infer<typeof timelineEntrySchema>;
export type RunReport = z.infer<typeof runReportSchema>;
export type RunStatus = z.infer<typeof runStatusSchema>;
export type Run = z.infer<typeof runSchema>;
export type RunSummary = z.infer<typeof runSummarySchema>;
export type RunList = z.infer<typeof runListSchema>;
