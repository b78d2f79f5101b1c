import type { CommandSpec } from "../../command.js";

export const TEAM_COMMANDS: CommandSpec[] = [];
