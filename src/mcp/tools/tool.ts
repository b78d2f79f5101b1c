import type { ToolAnnotations } from "@modelcontextprotocol/server";
import type * as z from "zod";
import type { TaskOptions } from "../../system/task.js";
import type { McpContext } from "../agent/context.js";

/** What a running tool may use. */
export interface ToolCall {
  mcp: McpContext;
  task: Required<TaskOptions>;
  /** Whether a loaded session's CDP URL may be shown. */
  showsCdpUrl: boolean;
  /** Returns if the person has agreed. Otherwise it throws, to ask them or to refuse. */
  consent(question: string): void;
}

/** A tool only declares. The code in `mcp/agent` does the work. */
export interface ToolSpec<Input extends z.ZodObject = z.ZodObject, Output extends z.ZodObject = z.ZodObject> {
  name: string;
  title: string;
  description: string;
  input: Input;
  output: Output;
  /** Where it differs from `USUAL_HINTS`. */
  hints?: ToolAnnotations;
  /** The protocol fixes its input schema, so nothing may be added to it. */
  fixed?: boolean;
  run(input: z.output<Input>, call: ToolCall): Promise<z.input<Output>>;
}

/** By default a tool changes something, destroys nothing, differs if repeated, and contacts a site. */
export const USUAL_HINTS: ToolAnnotations = {
  readOnlyHint: false,
  destructiveHint: false,
  idempotentHint: false,
  openWorldHint: true,
};

export function defineTool<Input extends z.ZodObject, Output extends z.ZodObject>(
  spec: ToolSpec<Input, Output>,
): ToolSpec {
  return spec as unknown as ToolSpec;
}
