import { join } from "node:path";
import { hasCode, PspError } from "../base/errors.js";
import { defined } from "../base/json.js";
import { healthSchema } from "../contract/manifest.js";
import type { SessionRecord } from "../contract/record.js";
import { expiryAfter } from "../session/expiry.js";
import { syncFolder } from "../system/files.js";
import { openContents, sealContents, stateDigest } from "./contents.js";
import { readIfPresent, writeNew } from "./disk.js";
import type { Change, Head } from "./entry.js";
import { shellWord } from "./names.js";
import { thisOwner } from "./owner.js";
import type { Contents, Draft } from "./store.js";

const REVISIONS_KEPT = 10;
const GENERATIONS_KEPT = 5;

type Identity = Omit<SessionRecord, "revision" | "savedAt" | "expires" | "digest">;

/** Writes the draft's sealed file, and returns the head that would make it the latest revision. */
export async function addRevision(
  folder: string,
  { head, newFile }: Change,
  identity: Identity,
  draft: Draft,
  key: Buffer,
): Promise<Head> {
  const now = new Date();
  const health = healthSchema.parse(draft.health);
  const made = {
    revision: (head?.record.revision ?? 0) + 1,
    generation: identity.generation,
    savedAt: now.toISOString(),
    digest: stateDigest(draft.session),
  };
  const record = defined({ ...identity, ...made, expires: expiryAfter(identity.ttl, now) });
  const file = newFile("psp.enc");
  await writeNew(join(folder, file), await sealContents(draft, made.digest, key));
  await syncFolder(folder);
  const all = [...(head?.revisions ?? []), { ...made, reason: draft.reason, by: thisOwner().user, file }];
  // A rotating login adds revisions fast, and they must not push out the end of an earlier login.
  const revisions = all.filter(
    ({ generation }, index) =>
      index >= all.length - REVISIONS_KEPT ||
      (generation !== all[index + 1]?.generation && generation >= made.generation - GENERATIONS_KEPT),
  );
  return { record, health, revisions, lease: head?.lease };
}

/** Undefined if the revision's file is missing or damaged. */
export async function readRevision(
  folder: string,
  { record, revisions }: Head,
  revision: number,
  key: Buffer,
): Promise<Contents | undefined> {
  const found = revisions.find((item) => item.revision === revision);
  if (!found) {
    throw new PspError(
      "revision_not_found",
      `The session ${JSON.stringify(record.name)} has no revision ${revision}.`,
      `\`psp history ${shellWord(record.name)}\` shows the revisions that are kept.`,
    );
  }
  const text = await readIfPresent(join(folder, found.file));
  try {
    return text === undefined ? undefined : await openContents(text, found.digest, key);
  } catch (error) {
    if (hasCode(error, "sealed_file_damaged", "invalid_session")) return undefined;
    throw error;
  }
}
