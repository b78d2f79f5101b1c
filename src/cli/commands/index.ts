import type { CommandSpec } from "../command.js";
import { BROWSER_COMMANDS } from "./browser/index.js";
import { FILE_COMMANDS } from "./files/index.js";
import { NAMED_COMMANDS } from "./named/index.js";
import { SERVE_COMMANDS } from "./serve/index.js";
import { USE_COMMANDS } from "./use/index.js";

/** By heading, in the order that `psp --help` lists them. */
export const COMMANDS: Record<string, CommandSpec[]> = {
  "Browsers:": BROWSER_COMMANDS,
  "Files:": FILE_COMMANDS,
  "Named sessions:": NAMED_COMMANDS,
  "Working in a login:": USE_COMMANDS,
  "Servers:": SERVE_COMMANDS,
};
