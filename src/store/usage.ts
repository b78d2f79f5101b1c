import { appendFile, rename, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { hasCode } from "../base/errors.js";
import { type Use, useSchema } from "../contract/record.js";
import { jsonOrNothing, readIfPresent } from "./disk.js";
import { thisOwner } from "./owner.js";

const LOG_BYTES = 256 * 1024;

const logsIn = (folder: string): [string, string] => [
  join(folder, "usage.old.log"),
  join(folder, "usage.log"),
];

export async function logUse(folder: string, action: string): Promise<void> {
  const [older, path] = logsIn(folder);
  const { user, pid } = thisOwner();
  const use: Use = { at: new Date().toISOString(), by: user, pid, action };
  try {
    // Starting a line, not ending one, keeps a line that a crash cut short from spoiling the next.
    await appendFile(path, `\n${JSON.stringify(use)}`, { mode: 0o600 });
    if ((await stat(path)).size > LOG_BYTES) await rename(path, older);
  } catch (error) {
    // A store on a read-only or full disk can still be read, and a rival may have moved the log.
    if (!hasCode(error, "EROFS", "EACCES", "EPERM", "ENOSPC", "EDQUOT", "ENOENT")) throw error;
  }
}

export async function readUses(folder: string): Promise<Use[]> {
  const lines = (await Promise.all(logsIn(folder).map(readIfPresent))).join("\n").split("\n");
  return lines.flatMap((line) => useSchema.safeParse(jsonOrNothing(line)).data ?? []);
}

export async function clearUses(folder: string): Promise<void> {
  for (const path of logsIn(folder)) await rm(path, { force: true });
}
