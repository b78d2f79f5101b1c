import * as z from "zod";
import { listAllowed } from "../agent/policy.js";
import { captureAgreed, planCapture, restoreAllowed } from "../agent/transfer.js";
import { DEFAULT_WAIT_SECONDS } from "./live.js";
import { holderOf, moved, opened, summarize, summarizeMoved, summarizeOpened, summary } from "./shapes.js";
import { defineTool, type ToolSpec } from "./tool.js";

// The protocol's own three tools. It fixes their names and input schemas.

const list = defineTool({
  name: "psp_list_sessions",
  title: "List logins",
  description: "List available PSP sessions: stored logins, each with its last known status and identity.",
  fixed: true,
  input: z.object({ tags: z.array(z.string()).optional() }),
  output: z.object({
    sessions: z.array(summary.extend({ loaded: z.boolean(), heldBy: z.string().optional() })),
    current: z.string().optional(),
  }),
  hints: { readOnlyHint: true, idempotentHint: true, openWorldHint: false },
  async run({ tags }, { mcp }) {
    const { sessions, damaged } = await listAllowed(tags, mcp.app);
    for (const { entry, reason } of damaged) mcp.notice(`The stored entry ${entry} is damaged: ${reason}`);
    return {
      sessions: sessions.map((info) => ({
        ...summarize(info),
        loaded: mcp.names.includes(info.record.name),
        heldBy: holderOf(info),
      })),
      current: mcp.current,
    };
  },
});

const capture = defineTool({
  name: "psp_capture_session",
  title: "Capture a browser profile",
  description:
    "Capture browser session to PSP format: every login in one of the person's profiles, if they agree. For one site, prefer session_login.",
  fixed: true,
  input: z.object({
    browser: z.enum(["chrome", "firefox", "edge"]),
    profile: z.string().optional(),
    name: z.string().optional(),
  }),
  output: moved,
  hints: { destructiveHint: true, openWorldHint: false },
  async run(wanted, call) {
    const { mcp, task } = call;
    const plan = await planCapture(wanted, mcp.app);
    if (plan.question) call.consent(plan.question);
    const captured = await captureAgreed(plan, task, mcp);
    return summarizeMoved(captured, captured.report, call);
  },
});

const restore = defineTool({
  name: "psp_restore_session",
  title: "Restore a login",
  description:
    "Restore PSP session to browser. With browserUrl, copies it unchecked into that browser and saves nothing back. Without, acts as session_load.",
  fixed: true,
  input: z.object({ sessionId: z.string(), browserUrl: z.string().optional() }),
  output: opened,
  hints: { destructiveHint: true },
  async run({ sessionId, browserUrl }, call) {
    const { mcp, task } = call;
    if (browserUrl) {
      const restored = await restoreAllowed(sessionId, browserUrl, task, mcp);
      return summarizeMoved(restored, restored.report, call);
    }
    const waitMs = DEFAULT_WAIT_SECONDS * 1000;
    return summarizeOpened(await mcp.load(sessionId, { waitMs, ...task }), call);
  },
});

export const SPEC_TOOLS: ToolSpec[] = [list, capture, restore];
