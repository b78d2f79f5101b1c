import type { CommandSpec } from "../../command.js";

export const REMOTE_COMMANDS: CommandSpec[] = [];
