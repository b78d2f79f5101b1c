import type { CommandSpec } from "../../command.js";
import { keys } from "./keys.js";
import { serve } from "./serve.js";
import { share } from "./share.js";

export const TEAM_COMMANDS: CommandSpec[] = [serve, keys, share];
