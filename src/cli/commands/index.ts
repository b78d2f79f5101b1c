import type { CommandSpec } from "../command.js";
import { BRIDGE_COMMANDS } from "./bridge/index.js";
import { BROWSER_COMMANDS } from "./browser/index.js";
import { DESKTOP_COMMANDS } from "./desktop/index.js";
import { FILE_COMMANDS } from "./files/index.js";
import { NAMED_COMMANDS } from "./named/index.js";
import { REMOTE_COMMANDS } from "./remote/index.js";
import { SERVE_COMMANDS } from "./serve/index.js";
import { TEAM_COMMANDS } from "./team/index.js";
import { USE_COMMANDS } from "./use/index.js";

/** By heading, in the order that `psp --help` lists them. */
export const COMMANDS: Record<string, CommandSpec[]> = {
  "Browsers:": BROWSER_COMMANDS,
  "Files:": FILE_COMMANDS,
  "Named sessions:": NAMED_COMMANDS,
  "Working in a login:": USE_COMMANDS,
  "Teams:": [...TEAM_COMMANDS, ...REMOTE_COMMANDS],
  "Agents, containers and windows:": [...SERVE_COMMANDS, ...BRIDGE_COMMANDS, ...DESKTOP_COMMANDS],
};
