import type { CommandSpec } from "../../command.js";
import { diff } from "./diff.js";
import { inspect } from "./inspect.js";

export const FILE_COMMANDS: CommandSpec[] = [inspect, diff];
