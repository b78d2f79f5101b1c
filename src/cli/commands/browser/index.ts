import type { CommandSpec } from "../../command.js";
import { capture } from "./capture.js";
import { doctor } from "./doctor.js";
import { profiles } from "./profiles.js";
import { restore } from "./restore.js";

export const BROWSER_COMMANDS: CommandSpec[] = [capture, restore, profiles, doctor];
