import { link } from "node:fs/promises";
import { join } from "node:path";
import { syncFolder, writeError } from "../system/files.js";
import { changeEntry, damagedEntry, type Head, infoOf } from "./entry.js";
import { alreadyExists } from "./errors.js";
import { refuseRemoval } from "./rules.js";
import { moveUses } from "./usage.js";

/** The new entry is whole before the old one goes, so a crash between them leaves two and loses nothing. */
export async function renameEntry(folder: string, head: Head, target: string, name: string): Promise<Head> {
  const { record } = head;
  refuseRemoval(record.name, infoOf(folder, head), {});
  const renamed = await changeEntry(target, async (current) => {
    if (current.damaged) throw damagedEntry(target);
    if (current.head) throw alreadyExists(name);
    const revisions: Head["revisions"] = [];
    for (const revision of head.revisions) {
      const file = current.newFile("psp.enc");
      await link(join(folder, revision.file), join(target, file)).catch((error: unknown) => {
        throw writeError(target, error);
      });
      revisions.push({ ...revision, file });
    }
    await syncFolder(target);
    return { record: { ...record, name }, health: head.health, revisions };
  });
  try {
    await changeEntry(folder, ({ head: now }) => {
      refuseRemoval(record.name, now && infoOf(folder, now), { ifRevision: record.revision });
      return undefined;
    });
  } catch (error) {
    await changeEntry(target, ({ head: now }) => (now?.record.savedAt === record.savedAt ? undefined : now));
    throw error;
  }
  await moveUses(folder, target);
  return renamed;
}
