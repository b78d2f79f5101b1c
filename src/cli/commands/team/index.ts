import type { CommandSpec } from "../../command.js";
import { serve } from "./serve.js";

export const TEAM_COMMANDS: CommandSpec[] = [serve];
