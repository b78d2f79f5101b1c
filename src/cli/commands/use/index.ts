import type { CommandSpec } from "../../command.js";
import { open } from "./open.js";
import { refresh } from "./refresh.js";
import { run } from "./run.js";

export const USE_COMMANDS: CommandSpec[] = [run, open, refresh];
