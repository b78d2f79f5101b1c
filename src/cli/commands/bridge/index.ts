import type { CommandSpec } from "../../command.js";

export const BRIDGE_COMMANDS: CommandSpec[] = [];
