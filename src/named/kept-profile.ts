import { randomBytes } from "node:crypto";
import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { hasCode } from "../base/errors.js";
import { entryName } from "../store/names.js";
import type { Settings } from "../system/settings.js";

/** A new folder each time, so that no login inherits what a removed session left. */
export function newProfilePath(name: string, { pspHome }: Settings): string {
  return join(pspHome, "profiles", `${entryName(name)}.${randomBytes(4).toString("hex")}`);
}

/** Deletes the browser profiles that were kept for a session's name. */
export async function dropProfiles(name: string, { pspHome }: Settings): Promise<void> {
  const folder = join(pspHome, "profiles");
  const entries = await readdir(folder).catch((error: unknown) => {
    if (!hasCode(error, "ENOENT")) throw error;
    return [];
  });
  for (const entry of entries.filter((one) => one.startsWith(`${entryName(name)}.`)))
    await rm(join(folder, entry), { recursive: true, force: true, maxRetries: 10 });
}
