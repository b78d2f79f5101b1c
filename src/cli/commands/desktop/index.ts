import type { CommandSpec } from "../../command.js";

export const DESKTOP_COMMANDS: CommandSpec[] = [];
