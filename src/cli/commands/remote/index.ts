import type { CommandSpec } from "../../command.js";
import { connect } from "./connect.js";
import { sync } from "./sync.js";

export const REMOTE_COMMANDS: CommandSpec[] = [sync, connect];
