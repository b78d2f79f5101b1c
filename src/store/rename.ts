import { link } from "node:fs/promises";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { hasCode } from "../base/errors.js";
import { writeError } from "../system/files.js";
import { type Change, changeEntry, damagedEntry, type Head, infoOf, readEntry } from "./entry.js";
import { alreadyExists, changedMeanwhile } from "./errors.js";
import { refuseRemoval } from "./rules.js";
import { moveUses } from "./usage.js";

/** The new entry is whole before the old one goes, so a crash between them leaves two and loses nothing. */
export async function renameEntry(
  folder: string,
  head: Head,
  target: string,
  name: string,
  save: (moved: Change) => Promise<Head>,
): Promise<Head> {
  const { record } = head;
  refuseRemoval(record.name, infoOf(folder, head), {});
  const isCurrent = (now: Head | undefined): boolean => isDeepStrictEqual(now?.record, record);
  const renamed = await changeEntry(target, async (current) => {
    if (current.damaged) throw damagedEntry(target);
    if (current.head) throw alreadyExists(name);
    const revisions: Head["revisions"] = [];
    for (const revision of head.revisions) {
      const file = current.newFile("psp.enc");
      await link(join(folder, revision.file), join(target, file)).catch((error: unknown) => {
        throw hasCode(error, "ENOENT") && !isCurrent(readEntry(folder).head)
          ? changedMeanwhile(record.name)
          : writeError(target, error);
      });
      revisions.push({ ...revision, file });
    }
    return save({ ...current, head: { record, health: head.health, revisions } });
  });
  try {
    await changeEntry(folder, ({ head: now }) => {
      refuseRemoval(record.name, now && infoOf(folder, now), {});
      if (!isCurrent(now)) throw changedMeanwhile(record.name);
      return undefined;
    });
  } catch (error) {
    await changeEntry(target, ({ head: now }) =>
      now?.record.savedAt === renamed.record.savedAt ? undefined : now,
    );
    throw error;
  }
  await moveUses(folder, target);
  return renamed;
}
