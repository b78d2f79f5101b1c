import type { CommandSpec } from "../../command.js";
import { mcp } from "./mcp.js";

export const SERVE_COMMANDS: CommandSpec[] = [mcp];
