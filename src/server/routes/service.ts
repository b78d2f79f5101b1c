import { hasCode, PspError } from "../../base/errors.js";
import type { AuditEntry } from "../../contract/api.js";
import { isId } from "../../store/names.js";
import { withDeadline } from "../../system/deadline.js";
import type { Core } from "../core/core.js";

const HEALTH_MS = 3000;

/** What an operator watches: the audit, health and metrics. */
export function serviceRoutes(core: Core): void {
  core.route("listAudit", async ({ caller, query: { session, ...filter } }) => {
    // An id is not looked up, since the audit also covers deleted sessions.
    const sessionId =
      session &&
      (isId(session) ? session.toLowerCase() : (await core.authorize(caller, session, "see")).session.id);
    const concerning = caller.admin ? undefined : caller.user;
    const found = await core.auditLog.find({ ...filter, sessionId: sessionId || undefined, concerning });
    // A caller who was told that a session does not exist must not learn here that it does.
    const entries = found.flatMap((entry): AuditEntry[] => {
      if (caller.admin || entry.owner === caller.user || entry.code !== "session_not_found") return [entry];
      return sessionId ? [] : [{ ...entry, sessionId: undefined, sessionName: undefined, owner: undefined }];
    });
    return { entries, next: found.length === filter.limit ? found.at(-1)?.id : undefined };
  });

  const unhealthy = (cause?: unknown): PspError =>
    new PspError("database_unavailable", "The server cannot reach its store.", "See the server's log.", {
      cause,
    });
  core.route("getHealth", async () => {
    await withDeadline(core.backend.ping(), HEALTH_MS, unhealthy).catch((cause: unknown) => {
      if (hasCode(cause, "database_unavailable")) throw cause;
      core.logError(cause);
      throw unhealthy(cause);
    });
    return { status: "ok" as const };
  });

  core.gauge("resident_memory_bytes", "This process's resident memory.", () => process.memoryUsage.rss());
  core.gauge("uptime_seconds", "How long this process has run.", () => Math.round(process.uptime()));
  core.gauge(
    "audit_dropped",
    "Audit entries that were lost while the store was away.",
    () => core.auditLog.dropped,
  );
  core.route("getMetrics", async ({ reply }) => {
    const { registry } = core.metrics;
    reply.type(registry.contentType);
    return registry.metrics();
  });
}
