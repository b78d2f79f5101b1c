import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { npm } from "./dependencies.mjs";
import { run, SetupError, say } from "./run.mjs";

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
export function ensureNewerNode({ hasProgram }) {
  if (findNewerNode()) return;
  const conda = ["create", "--yes", "--prefix", FOLDER, "--override-channels", "--channel", "conda-forge"];
  if (
    hasProgram("micromamba") &&
    install("conda-forge", () => run("micromamba", [...conda, `nodejs=${MAJOR}`]))
  )
    return;
  if (install("npm", () => npm(["install", "--prefix", ".", "--no-save", "node@24.21.0"], FOLDER))) return;
  say(`Some tests will fail unless they are run on Node ${MAJOR} or later.`);
}

function install(source, command) {
  say(`Installing Node ${MAJOR} from ${source} into ${FOLDER}`);
  try {
    command();
    return true;
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    say(error.message);
    rmSync(FOLDER, { recursive: true, force: true });
    return false;
  }
}
