import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { installFromConda } from "./conda.mjs";
import { npm } from "./dependencies.mjs";
import { SetupError, say } from "./run.mjs";

const MAJOR = 24;
const FOLDER = fileURLToPath(new URL(`../../.cache/node-${MAJOR}`, import.meta.url));
const PROGRAM = process.platform === "win32" ? "node.exe" : "node";
// conda-forge's places on Unix and on Windows, then npm's.
const PLACES = ["bin", ".", "node_modules/node/bin"];

/** The Node that the tools in tests/peers run on, since they need a newer one than PSP does. */
export function findNewerNode() {
  if (Number.parseInt(process.versions.node, 10) >= MAJOR) return process.execPath;
  return PLACES.map((place) => join(FOLDER, place, PROGRAM)).find(existsSync);
}

/** conda-forge's build where there is micromamba. npm's is a third party's copy, so it comes last. */
export function ensureNewerNode(finder) {
  if (findNewerNode() || installFromConda(finder, `nodejs=${MAJOR}`, FOLDER)) return;
  say(`Installing Node ${MAJOR} from npm into ${FOLDER}`);
  try {
    npm(["install", "--prefix", ".", "--no-save", "node@24.21.0"], FOLDER);
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    rmSync(FOLDER, { recursive: true, force: true });
    say(`${error.message}\nSome tests will fail unless they are run on Node ${MAJOR} or later.`);
  }
}
