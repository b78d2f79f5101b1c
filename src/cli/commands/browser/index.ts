import type { CommandSpec } from "../../command.js";

export const BROWSER_COMMANDS: CommandSpec[] = [];
