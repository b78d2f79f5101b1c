import { browsersPlugin } from "./browsers/index.js";
import type { Plugin } from "./context.js";

/** The parts of the server that need only its context. */
export const PLUGINS: Plugin[] = [browsersPlugin];
