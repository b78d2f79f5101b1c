import type { CommandSpec } from "../../command.js";
import { bridge } from "./bridge.js";

export const BRIDGE_COMMANDS: CommandSpec[] = [bridge];
