import type { CommandSpec } from "../command.js";
import { diff } from "./diff.js";
import { inspect } from "./inspect.js";

/** In the order that `psp --help` lists them. */
export const COMMANDS: CommandSpec[] = [inspect, diff];
