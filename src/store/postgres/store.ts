import type { Holder, Revision, Use } from "../../contract/record.js";
import { alreadyExists, describeHolder, notFound } from "../errors.js";
import type { Actor, AnyDraft, HostedStore, LeaseSteps, Payload } from "../hosted.js";
import { checkName } from "../names.js";
import { nextGeneration, refuseRemoval, refuseSealed, retagged, withPayload } from "../rules.js";
import type * as Store from "../store.js";
import { announce } from "./channel.js";
import type { Query } from "./connection.js";
import type { Database, StoreEvent } from "./database.js";
import { holdLease } from "./hold.js";
import { type LeaseContext, leaseSteps, NO_LEASE } from "./leases.js";
import { relist } from "./listing.js";
import { addRevision, openRevision, revisionsOf } from "./revisions.js";
import { INFO_COLUMNS, type InfoRow, infoOf, lockSession, logUse, matching, writeSession } from "./rows.js";

/** How many names are looked through for one that a mistyped name may have meant. */
const MAX_SUGGESTION_NAMES = 1000;

/** One owner's sessions in PostgreSQL. Each change is one transaction, which holds the session's row. */
export class PostgresStore implements HostedStore, LeaseContext {
  constructor(
    readonly database: Database,
    readonly owner: string,
    readonly actor: Actor,
  ) {}

  get leases(): LeaseSteps {
    return leaseSteps(this);
  }

  list(): Promise<Store.Listing> {
    return this.#list(null);
  }

  async find(reference: string): Promise<Store.SessionInfo | undefined> {
    const [where, values] = matching(this.owner, reference);
    const [row] = await this.database.query<InfoRow>(
      `select ${INFO_COLUMNS} from psp_sessions s where ${where}`,
      values,
    );
    return row && infoOf(row);
  }

  async get(reference: string, options?: Store.GetOptions): Promise<Store.StoredSession> {
    return refuseSealed(await this.read(reference, options));
  }

  async read(
    reference: string,
    { revision, use }: Store.GetOptions = {},
  ): Promise<Store.SessionInfo & Payload> {
    const { query, key } = this.database;
    const [where, values] = matching(this.owner, reference);
    const [row] = await query<InfoRow & { body: string | null }>(
      `select ${INFO_COLUMNS}, r.body from psp_sessions s
       left join psp_revisions r on r.session_id = s.id and r.revision = coalesce($3::bigint, s.revision)
       where ${where}`,
      [...values, revision],
    );
    if (!row) throw await this.#notFound(reference);
    const info = infoOf(row);
    const payload = openRevision(info.record, revision ?? info.record.revision, row.body, key);
    if (use) await logUse(query, info.record.id, this.actor, use);
    return withPayload(info, payload);
  }

  async save(given: string, draft: AnyDraft, options: Store.SaveOptions = {}): Promise<Store.SessionInfo> {
    const name = checkName(given);
    return this.database.transaction(async (query) => {
      const before = await lockSession(query, this.owner, name);
      const identity = nextGeneration(name, before?.record, options);
      const info = await addRevision(query, this, before, identity, draft);
      await logUse(query, identity.id, this.actor, draft.reason);
      await this.#announce(query, { type: "session.changed", sessionId: identity.id });
      if (!before || options.tags) await relist(query, identity.id);
      return info;
    });
  }

  async rename(
    reference: string,
    given: string,
    draft: AnyDraft,
    options: Store.SaveOptions = {},
  ): Promise<Store.SessionInfo> {
    const name = checkName(given);
    return this.change(reference, async (query, info) => {
      const identity = nextGeneration(name, info.record, options);
      refuseRemoval(reference, info, {});
      const [where, values] = matching(this.owner, name);
      if ((await query(`select from psp_sessions s where ${where}`, values)).length > 0)
        throw alreadyExists(name);
      const renamed = await addRevision(query, this, info, identity, draft);
      return this.#relabel(query, renamed, `rename from ${info.record.name}`);
    });
  }

  retag(reference: string, change: Store.TagChange): Promise<Store.SessionInfo> {
    return this.change(reference, (query, info) =>
      this.#relabel(query, { ...info, record: retagged(info.record, change) }, "tag"),
    );
  }

  async history(reference: string): Promise<{ revisions: Revision[]; uses: Use[] }> {
    const { query } = this.database;
    const { id } = (await this.locate(reference)).record;
    const [revisions, uses] = await Promise.all([
      revisionsOf(query, id),
      query<{ entry: string }>("select entry from psp_uses where session_id = $1 order by seq", [id]),
    ]);
    return { revisions, uses: uses.map(({ entry }) => JSON.parse(entry)) };
  }

  remove(reference: string, options: Store.RemoveOptions = {}): Promise<void> {
    return this.#locked(reference, async (query, info) => {
      refuseRemoval(reference, info, options);
      const sessionId = info.record.id;
      const shares = await query<{ viewer: string }>("select viewer from psp_shares where session_id = $1", [
        sessionId,
      ]);
      await query("delete from psp_sessions where id = $1", [sessionId]);
      for (const user of [this.owner, ...shares.map(({ viewer }) => viewer)])
        await this.#announce(query, { type: "session.deleted", sessionId, user });
      await relist(query, sessionId);
    });
  }

  async acquire(reference: string, options: Store.LeaseOptions): Promise<Store.Lease> {
    return holdLease(this, (await this.locate(reference)).record, options);
  }

  breakLease(reference: string): Promise<Holder | undefined> {
    return this.change(reference, async (query, { record, holder }) => {
      await query(`update psp_sessions set ${NO_LEASE} where id = $1`, [record.id]);
      if (holder)
        await logUse(query, record.id, this.actor, `release the lease of ${describeHolder(holder)}`);
      return holder;
    });
  }

  async #list(limit: number | null): Promise<Store.Listing> {
    const rows = await this.database.query<InfoRow>(
      `select ${INFO_COLUMNS} from psp_sessions s where owner = $1 order by name limit $2`,
      [this.owner, limit],
    );
    return { sessions: rows.map(infoOf), damaged: [] };
  }

  async #notFound(reference: string): Promise<Error> {
    return notFound(reference, await this.#list(MAX_SUGGESTION_NAMES));
  }

  async locate(reference: string): Promise<Store.SessionInfo> {
    const info = await this.find(reference);
    if (!info) throw await this.#notFound(reference);
    return info;
  }

  async #locked<T>(
    reference: string,
    work: (query: Query, info: Store.SessionInfo) => Promise<T>,
  ): Promise<T> {
    const done = await this.database.transaction(async (query) => {
      const info = await lockSession(query, this.owner, reference);
      return info && { result: await work(query, info) };
    });
    // Only now, since a transaction that waits for a second connection can starve the pool.
    if (!done) throw await this.#notFound(reference);
    return done.result;
  }

  change<T>(reference: string, work: (query: Query, info: Store.SessionInfo) => Promise<T>): Promise<T> {
    return this.#locked(reference, async (query, info) => {
      const result = await work(query, info);
      await this.#announce(query, { type: "session.changed", sessionId: info.record.id });
      return result;
    });
  }

  async #relabel(query: Query, info: Store.SessionInfo, action: string): Promise<Store.SessionInfo> {
    await writeSession(query, this.owner, info);
    await logUse(query, info.record.id, this.actor, action);
    await relist(query, info.record.id);
    return info;
  }

  #announce(query: Query, event: StoreEvent): Promise<void> {
    return announce(query, this.database.key, event);
  }
}
