import { browsersPlugin } from "./browsers/index.js";
import type { Plugin } from "./context.js";
import { runsPlugin } from "./runs/index.js";
import { viewPlugin } from "./view/index.js";

/** The parts of the server that need only its context. */
export const PLUGINS: Plugin[] = [browsersPlugin, runsPlugin, viewPlugin];
