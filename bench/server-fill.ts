import { checkContents } from "../src/store/contents.js";
import { encryptJson } from "../src/store/encrypt-json.js";
import { Database } from "../src/store/postgres/database.js";
import { revisionPlace } from "../src/store/postgres/revisions.js";
import { nextGeneration, nextRevision, searchText } from "../src/store/rules.js";
import { cookie, sessionOf } from "../tests/support/sessions.js";

const BATCH = 1000;
/** One session in this many has the tag `rare`, and all have `bench`. */
export const RARE = 10;

export const nameOf = (index: number) => `account-${String(index).padStart(6, "0")}`;

/**
 * Gives the admin `count` sessions of ten cookies, and returns their ids. The rows are those of a
 * save, written a thousand at a time, since one save after another would take minutes.
 */
export async function fillDatabase(url: string, key: Buffer, count: number): Promise<string[]> {
  const database = await Database.open(url, key);
  const cookies = Array.from({ length: 10 }, (_, n) => cookie({ name: `c${n}`, value: "v".repeat(100) }));
  const contents = checkContents({ session: sessionOf({ cookies }), setup: { probes: [] } });
  const [site, at, status] = ["app.localhost", new Date().toISOString(), "authenticated" as const];
  const evidence = { kind: "probe" as const, at, detail: "The site answered 200.", url: `http://${site}` };
  const draft = { ...contents, health: { status, services: [] }, reason: "bench" };
  const first = nextRevision(undefined, nextGeneration("first", undefined, {}), draft, "admin");
  const ids: string[] = [];

  function rowOf(index: number) {
    const tags = index % RARE === 0 ? ["bench", "rare"] : ["bench"];
    const record = { ...first.record, ...nextGeneration(nameOf(index), undefined, { tags }) };
    const services = [{ service: site, site, status, identity: `user-${index}`, scopes: [], evidence }];
    const info = { record, health: { status, checkedAt: at, services } };
    ids.push(record.id);
    const body = encryptJson(contents, revisionPlace(record.id, 1), key);
    return { ...record, owner: "admin", search: searchText(info), info: JSON.stringify(info), body };
  }

  try {
    for (let from = 0; from < count; from += BATCH) {
      const rows = Array.from({ length: Math.min(BATCH, count - from) }, (_, n) => rowOf(from + n));
      await database.query(
        `with sessions as (insert into psp_sessions select * from json_populate_recordset(null::psp_sessions, $1))
         insert into psp_revisions select id, 1, $2, body from json_to_recordset($1) as given (id uuid, body text)`,
        [JSON.stringify(rows), JSON.stringify(first.entry)],
      );
    }
    await database.query(
      `insert into psp_listed select owner, unnest(''::text || tags), name, id from psp_sessions;
       insert into psp_counts select viewer, tag, count(*) from psp_listed group by viewer, tag`,
    );
    // A database that grew over time has had both, and neither should begin during the measurements.
    await database.query("vacuum analyze");
    await database.query("checkpoint");
    return ids;
  } finally {
    await database.close();
  }
}
