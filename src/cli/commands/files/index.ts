import type { CommandSpec } from "../../command.js";
import { convert } from "./convert.js";
import { diff } from "./diff.js";
import { inspect } from "./inspect.js";

export const FILE_COMMANDS: CommandSpec[] = [convert, inspect, diff];
