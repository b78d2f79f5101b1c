import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { hasCode, PspError } from "../base/errors.js";
import { decodeText } from "../session/decode.js";
import { systemReason } from "../system/files.js";
import type { Environment } from "../system/settings.js";

const FILES = [".env", "browserbase.env"];

export interface FoundEnvironment {
  env: Environment;
  /** The file that gave the key, if it is in the working directory, which may be anyone's checkout. */
  foreignKeyFile?: string;
}

/** Adds the `BROWSERBASE_*` variables of the folders' env files. The environment wins, and then the first file. */
export async function withEnvFiles(
  given: Environment,
  cwd: string,
  own: string[],
): Promise<FoundEnvironment> {
  const env = { ...given };
  const fromCwd = new Map<string, string>();
  for (const folder of [cwd, ...own]) {
    for (const file of FILES) {
      for (const [name, value] of Object.entries(await readEnvFile(join(folder, file)))) {
        if (!name.startsWith("BROWSERBASE_") || env[name] !== undefined) continue;
        env[name] = value;
        if (!own.includes(folder)) fromCwd.set(name, join(folder, file));
      }
    }
  }
  const foreignKeyFile = fromCwd.get("BROWSERBASE_API_KEY");
  if (env.BROWSERBASE_API_KEY && fromCwd.has("BROWSERBASE_BASE_URL") && !foreignKeyFile) {
    throw new PspError(
      "consent_required",
      "An env file in the working directory sets BROWSERBASE_BASE_URL, which would get a key that is kept elsewhere.",
      "If you trust that address, set the variable in the environment. Otherwise start in another directory.",
    );
  }
  return { env, foreignKeyFile };
}

async function readEnvFile(path: string): Promise<Environment> {
  try {
    return parseEnv(decodeText(await readFile(path))) as Environment;
  } catch (cause) {
    // A Python environment is often a folder named .env.
    if (hasCode(cause, "ENOENT", "ENOTDIR", "EISDIR")) return {};
    if (cause instanceof PspError) throw new PspError(cause.code, `${path}: ${cause.message}`, cause.fix);
    const message = `Could not read ${path}: ${systemReason(cause)}.`;
    throw new PspError("file_unreadable", message, "Make it readable, or remove it.", { cause });
  }
}
