import { rm } from "node:fs/promises";
import { join } from "node:path";
import { buildUi } from "../scripts/build/ui.mjs";
import { buildShell } from "./bundle.mjs";

const dist = join(import.meta.dirname, "dist");
await rm(dist, { recursive: true, force: true });
await Promise.all([buildShell(dist), buildUi(dist)]);
