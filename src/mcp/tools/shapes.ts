import * as z from "zod";
import type { Report } from "../../base/report.js";
import { healthSchema } from "../../contract/manifest.js";
import { parseRequirement, type Requirement } from "../../health/require.js";
import { describeHolder } from "../../store/errors.js";
import type { SessionInfo } from "../../store/store.js";
import type { AgentSession } from "../agent/agent-session.js";
import { findAllowed } from "../agent/policy.js";
import type { ToolCall } from "./tool.js";

const LOSSES_SHOWN = 20;
const { status } = healthSchema.shape;

export const nameInput = z.string().describe("A session's name or id.");
export const currentInput = z.string().optional().describe("By default, the current session.");
export const tagsInput = z.array(z.string()).optional();
export const proofInput = {
  require: z
    .array(z.string())
    .optional()
    .describe("Logins that must be proven: SERVICE or SERVICE:IDENTITY."),
  digest: z.string().optional().describe("The digest that another agent handed over."),
};

export function requirementsOf(texts: string[] | undefined): Requirement[] | undefined {
  return texts?.map((text) => parseRequirement(text));
}

export const summary = z.object({
  sessionId: z.string(),
  name: z.string(),
  tags: z.array(z.string()),
  status: status.describe("Only a probe proves a login. Without one it is unknown."),
  checkedAt: z.string().optional(),
  services: z.array(z.object({ service: z.string(), status, identity: z.string().optional() })),
  digest: z.string(),
  expires: z.string().optional(),
});

/** The schema leaves out every field that it does not name. */
export function summarize({ record, health }: SessionInfo): z.input<typeof summary> {
  return summary.parse({ ...record, ...health, sessionId: record.id });
}

export function holderOf({ holder }: SessionInfo): string | undefined {
  return holder && describeHolder(holder);
}

export const moved = summary.extend({ lost: z.array(z.string()).describe("What did not move.") });

export function summarizeMoved(info: SessionInfo, report: Report, { mcp }: ToolCall): z.input<typeof moved> {
  const lost = report.losses.slice(0, LOSSES_SHOWN).map(({ subject, reason }) => `${subject}: ${reason}`);
  if (report.losses.length > LOSSES_SHOWN) lost.push(`And ${report.losses.length - LOSSES_SHOWN} more.`);
  // PSP stays attached to a loaded session's browser, so that notice would be untrue.
  for (const { code, message } of report.notices)
    if (code !== "context_while_attached" || !mcp.find(info.record.name)) mcp.notice(message);
  return { ...summarize(info), lost };
}

const cdpUrl = z
  .string()
  .optional()
  .describe("Its browser, for any CDP tool. The login is in the default context.");
export const current = summary.extend({ cdpUrl });
export const opened = moved.extend({ cdpUrl });

export async function summarizeCurrent(
  loaded: AgentSession,
  call: ToolCall,
): Promise<z.input<typeof current>> {
  const info = await findAllowed(loaded.name, call.mcp.app);
  return { ...summarize(info), cdpUrl: call.showsCdpUrl ? await loaded.shareCdpUrl() : undefined };
}

export async function summarizeOpened(loaded: AgentSession, call: ToolCall): Promise<z.input<typeof opened>> {
  const info = await findAllowed(loaded.name, call.mcp.app);
  return {
    ...summarizeMoved(info, loaded.use.report, call),
    cdpUrl: call.showsCdpUrl ? await loaded.shareCdpUrl() : undefined,
  };
}
