import type { Query } from "./connection.js";

// `psp_listed` has a row for each user who may see a session, under each of its tags and under
// EVERY_TAG, and `psp_counts` counts those rows. So a page and its total cost the same in any store.

/** No tag is empty. */
export const EVERY_TAG = "";

/**
 * Brings both tables in line with a locked session's name, tags and shares, or with its removal.
 * Counts are shared between sessions, so they are locked in one order, and late in a transaction.
 */
export async function relist(query: Query, id: string): Promise<void> {
  const counts = await query<{ viewer: string; tag: string; total: number }>(
    `with wanted as (
       select viewer collate "C", tag collate "C", s.name
       from psp_sessions s,
         unnest(s.owner || array(select viewer::text collate "default" from psp_shares where session_id = $1)) as viewer,
         unnest($2::text || s.tags) as tag
       where s.id = $1
     ), gone as (
       delete from psp_listed where session_id = $1 and (viewer, tag, name) not in (table wanted)
       returning viewer, tag, -1 as change
     ), added as (
       insert into psp_listed select *, $1 from wanted on conflict do nothing
       returning viewer, tag, 1 as change
     )
     insert into psp_counts
     select viewer, tag, sum(change) from (table gone union all table added) as changes
     group by viewer, tag having sum(change) <> 0 order by viewer, tag
     on conflict (viewer, tag) do update set total = psp_counts.total + excluded.total
     returning *`,
    [id, EVERY_TAG],
  );
  for (const { viewer, tag, total } of counts)
    if (total === 0) await query("delete from psp_counts where viewer = $1 and tag = $2", [viewer, tag]);
}
