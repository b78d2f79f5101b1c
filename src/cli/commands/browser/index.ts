import type { CommandSpec } from "../../command.js";
import { capture } from "./capture.js";
import { doctor } from "./doctor.js";
import { restore } from "./restore.js";

export const BROWSER_COMMANDS: CommandSpec[] = [capture, restore, doctor];
