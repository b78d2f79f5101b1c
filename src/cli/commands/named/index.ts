import type { CommandSpec } from "../../command.js";

export const NAMED_COMMANDS: CommandSpec[] = [];
