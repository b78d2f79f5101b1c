import type { CommandSpec } from "../../command.js";
import { check } from "./check.js";
import { clone, exportCommand, importCommand } from "./exchange.js";
import { login } from "./login.js";
import { prune, release, remove, rollback, tag } from "./manage.js";
import { history, list, manifest } from "./show.js";

export const NAMED_COMMANDS: CommandSpec[] = [
  login,
  list,
  check,
  manifest,
  importCommand,
  exportCommand,
  clone,
  tag,
  history,
  rollback,
  release,
  remove,
  prune,
];
