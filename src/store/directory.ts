import { randomUUID } from "node:crypto";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import { hasCode, messageOf, PspError } from "../base/errors.js";
import type { Holder, Revision, Use } from "../contract/record.js";
import { DEFAULT_TTL } from "../session/expiry.js";
import { labelled } from "./contents.js";
import { unreadable } from "./disk.js";
import { changeEntry, damagedEntry, type Head, infoOf, liveHolder, readEntry } from "./entry.js";
import { alreadyExists, changedMeanwhile, describeHolder, leaseHeld, notFound } from "./errors.js";
import { recordedKeyId, type StoreSettings, storeKey } from "./key.js";
import { acquireLease } from "./lease.js";
import { checkName, checkTags, entryName, isEntryName, isId, shellWord } from "./names.js";
import { addRevision, readRevision } from "./revisions.js";
import type * as Store from "./store.js";
import { clearUses, logUse, readUses } from "./usage.js";

interface Located {
  folder: string;
  head: Head;
}

/** Sessions in a folder that any number of processes and containers may share. */
export class DirectoryStore implements Store.SessionStore {
  readonly #settings: StoreSettings;

  constructor(settings: StoreSettings) {
    this.#settings = settings;
  }

  async list(): Promise<Store.Listing> {
    const { storageDir } = this.#settings;
    await recordedKeyId(this.#settings);
    const entries = await readdir(storageDir).catch((error) => {
      if (hasCode(error, "ENOENT")) return [];
      throw unreadable(storageDir, error);
    });
    const listing: Store.Listing = { sessions: [], damaged: [] };
    for (const [index, entry] of entries.filter(isEntryName).entries()) {
      if (index % 200 === 199) await breathe();
      const folder = join(storageDir, entry);
      try {
        const head = headIn(folder);
        if (head) listing.sessions.push(infoOf(folder, head));
      } catch (error) {
        listing.damaged.push({ entry, reason: messageOf(error) });
      }
    }
    listing.sessions.sort((a, b) => (a.record.name < b.record.name ? -1 : 1));
    return listing;
  }

  async find(reference: string): Promise<Store.SessionInfo | undefined> {
    const folder = await this.#folderOf(reference);
    const head = headIn(folder);
    return head && infoOf(folder, head);
  }

  async get(
    reference: string,
    options: { revision?: number; use?: string } = {},
  ): Promise<Store.StoredSession> {
    for (;;) {
      const { folder, head } = await this.#locate(reference);
      const { record } = head;
      const revision = options.revision ?? record.revision;
      const contents = await readRevision(folder, head, revision, await storeKey(this.#settings, false));
      if (contents) {
        if (options.use) await logUse(folder, options.use);
        return {
          ...infoOf(folder, head),
          setup: contents.setup,
          session: labelled(contents.session, record),
        };
      }
      // A writer may have swept that revision away since the head was read.
      if (headIn(folder)?.record.savedAt !== record.savedAt) continue;
      throw new PspError(
        "store_damaged",
        `Revision ${revision} of the session ${JSON.stringify(record.name)} is damaged or missing.`,
        `Go back to another with \`psp rollback ${shellWord(record.name)}\`, or log in again.`,
      );
    }
  }

  async save(given: string, draft: Store.Draft, options: Store.SaveOptions = {}): Promise<Store.SessionInfo> {
    const name = checkName(given);
    const tags = options.tags && checkTags(options.tags);
    const folder = join(this.#settings.storageDir, entryName(name));
    const key = await storeKey(this.#settings, true);
    const head = await changeEntry(folder, (current) => {
      const before = current.head?.record;
      if (options.ifRevision !== undefined) {
        if (current.damaged) throw damagedEntry(folder);
        if (options.ifRevision !== (before?.revision ?? 0))
          throw options.ifRevision === 0 ? alreadyExists(name) : changedMeanwhile(name);
      }
      const identity = {
        id: before?.id ?? randomUUID(),
        name,
        tags: tags ?? before?.tags ?? [],
        ttl: options.ttl ?? before?.ttl ?? DEFAULT_TTL,
        createdAt: before?.createdAt ?? new Date().toISOString(),
        generation: (before?.generation ?? 0) + 1,
      };
      return addRevision(folder, current, identity, draft, key);
    });
    await logUse(folder, draft.reason);
    return infoOf(folder, head);
  }

  async retag(reference: string, change: { add?: string[]; remove?: string[] }): Promise<Store.SessionInfo> {
    const { folder } = await this.#locate(reference);
    const dropped = checkTags(change.remove ?? []);
    const next = await changeEntry(folder, ({ head }) => {
      if (!head) throw changedMeanwhile(reference);
      const tags = checkTags([...head.record.tags, ...(change.add ?? [])]);
      return { ...head, record: { ...head.record, tags: tags.filter((tag) => !dropped.includes(tag)) } };
    });
    await logUse(folder, "tag");
    return infoOf(folder, next);
  }

  async history(reference: string): Promise<{ revisions: Revision[]; uses: Use[] }> {
    const { folder, head } = await this.#locate(reference);
    return { revisions: head.revisions.map(({ file: _, ...rest }) => rest), uses: await readUses(folder) };
  }

  async remove(reference: string, options: { force?: boolean; ifRevision?: number } = {}): Promise<void> {
    // A damaged entry has lost its name, and is listed by its folder's.
    const listed = isEntryName(reference) ? [join(this.#settings.storageDir, reference)] : [];
    const damaged = [await this.#folderOf(reference), ...listed].find((path) => readEntry(path).damaged);
    const folder = damaged ?? (await this.#locate(reference)).folder;
    await changeEntry(folder, ({ head }) => {
      const holder = head && liveHolder(folder, head);
      if (holder && !options.force) throw leaseHeld(head.record.name, holder);
      if (options.ifRevision !== undefined && options.ifRevision !== head?.record.revision)
        throw changedMeanwhile(reference);
      return undefined;
    });
    await clearUses(folder);
  }

  async acquire(reference: string, options: Store.LeaseOptions): Promise<Store.Lease> {
    const { folder, head } = await this.#locate(reference);
    return acquireLease(folder, head.record.name, await storeKey(this.#settings, true), options);
  }

  async breakLease(reference: string): Promise<Holder | undefined> {
    const { folder } = await this.#locate(reference);
    let holder = undefined as Holder | undefined;
    await changeEntry(folder, ({ head }) => {
      if (!head) throw changedMeanwhile(reference);
      holder = liveHolder(folder, head);
      return head.lease ? { ...head, lease: undefined } : head;
    });
    if (holder) await logUse(folder, `release the lease of ${describeHolder(holder)}`);
    return holder;
  }

  async #folderOf(reference: string): Promise<string> {
    await recordedKeyId(this.#settings);
    const byId = isId(reference)
      ? (await this.list()).sessions.find(({ record }) => record.id === reference.toLowerCase())
      : undefined;
    return join(this.#settings.storageDir, entryName(byId?.record.name ?? reference));
  }

  async #locate(reference: string): Promise<Located> {
    const folder = await this.#folderOf(reference);
    const head = headIn(folder);
    if (!head) throw notFound(reference, await this.list());
    return { folder, head };
  }
}

function headIn(folder: string): Head | undefined {
  const { head, damaged } = readEntry(folder);
  if (damaged) throw damagedEntry(folder);
  return head;
}
