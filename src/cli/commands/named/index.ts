import type { CommandSpec } from "../../command.js";
import { check } from "./check.js";
import { clone, exportCommand, importCommand } from "./exchange.js";
import { prune, release, remove, rollback, tag } from "./manage.js";
import { history, list, manifest } from "./show.js";

export const NAMED_COMMANDS: CommandSpec[] = [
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
