import * as z from "zod";
import { findAllowed } from "../agent/policy.js";
import { createEmpty, saveLoaded } from "../agent/sessions.js";
import * as shapes from "./shapes.js";
import { defineTool, type ToolSpec } from "./tool.js";

/** With a browser's start, still within the minute that clients usually allow. */
export const DEFAULT_WAIT_SECONDS = 30;

const load = defineTool({
  name: "session_load",
  title: "Open a login",
  description:
    "Open a stored login in a browser of its own, check that it is alive, and make it the current session.",
  input: z.object({
    name: shapes.nameInput,
    ...shapes.proofInput,
    shared: z.boolean().optional().describe("Share one browser with other agents that also ask to."),
    waitSeconds: z.number().min(0).max(3600).default(DEFAULT_WAIT_SECONDS).describe("If another has it."),
  }),
  output: shapes.opened,
  hints: { idempotentHint: true },
  async run({ name, require, digest, shared, waitSeconds }, call) {
    const request = { require: shapes.requirementsOf(require), digest, shared, waitMs: waitSeconds * 1000 };
    return shapes.summarizeOpened(await call.mcp.load(name, { ...request, ...call.task }), call);
  },
});

const create = defineTool({
  name: "session_create",
  title: "Create a session",
  description: "Create an empty named session in a browser of its own, and make it the current session.",
  input: z.object({ name: z.string(), tags: shapes.tagsInput }),
  output: shapes.opened,
  hints: { openWorldHint: false },
  async run({ name, tags }, call) {
    return shapes.summarizeOpened(await createEmpty(name, { tags, ...call.task }, call.mcp), call);
  },
});

const switchTo = defineTool({
  name: "session_switch",
  title: "Switch session",
  description: "Make another loaded session the current one. Each keeps its own tabs.",
  input: z.object({ name: shapes.nameInput }),
  output: shapes.current,
  hints: { idempotentHint: true, openWorldHint: false },
  run: async ({ name }, call) => shapes.summarizeCurrent(call.mcp.switchTo(name), call),
});

const save = defineTool({
  name: "session_save",
  title: "Save a session",
  description: "Check a loaded session and save it. A logged-out state never replaces a good one.",
  input: z.object({ name: shapes.currentInput }),
  output: shapes.summary,
  run: async ({ name }, { mcp }) => shapes.summarize(await saveLoaded(mcp.get(name), mcp)),
});

const close = defineTool({
  name: "session_close",
  title: "Close a session",
  description:
    "Save a loaded session and release it. To hand it to another agent, pass on its name and this digest.",
  input: z.object({ name: shapes.currentInput }),
  output: shapes.summary,
  async run({ name }, { mcp }) {
    const loaded = mcp.get(name);
    await mcp.close(loaded);
    return shapes.summarize(await findAllowed(loaded.name, mcp.app));
  },
});

export const LIVE_TOOLS: ToolSpec[] = [load, create, switchTo, save, close];
