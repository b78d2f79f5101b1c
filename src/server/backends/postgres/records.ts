import type { Query } from "../../../store/postgres/connection.js";
import { withoutNul } from "../../../store/postgres/rows.js";
import type { RecordTable, Row } from "../../backend.js";

const ROWS = `select id, owner, body as text, extract(epoch from updated_at)::float8 * 1000 as "updatedAt"
  from psp_records`;
const LIVE = "(expires is null or expires > now())";
const EXPIRY = "now() + $5::float8 * interval '1 ms'";

export function postgresRecords(query: Query): RecordTable {
  const get = async (kind: string, id: string): Promise<Row | undefined> =>
    (await query<Row>(`${ROWS} where kind = $1 and id = $2 and ${LIVE}`, [kind, id]))[0];
  const changes = async (text: string, values: unknown[]): Promise<boolean> =>
    (await query(`${text} returning id`, values)).length > 0;

  return {
    get,
    list: (kind, owner) =>
      owner === undefined
        ? query<Row>(`${ROWS} where kind = $1 and ${LIVE}`, [kind])
        : query<Row>(`${ROWS} where kind = $1 and owner = $2 and ${LIVE}`, [kind, withoutNul(owner)]),
    async swap(kind, id, seen, next) {
      if (!next) {
        if (seen === undefined) return (await get(kind, id)) === undefined;
        const text = `delete from psp_records where kind = $1 and id = $2 and body = $3 and ${LIVE}`;
        return changes(text, [kind, id, seen]);
      }
      const values = [kind, id, next.owner, next.text, next.ttlMs];
      const set = `set owner = $3, body = $4, updated_at = now(), expires = ${EXPIRY}`;
      if (seen !== undefined) {
        const text = `update psp_records ${set} where kind = $1 and id = $2 and body = $6 and ${LIVE}`;
        return changes(text, [...values, seen]);
      }
      return changes(
        `insert into psp_records values ($1, $2, $3, $4, now(), ${EXPIRY})
         on conflict (kind, id) do update ${set} where psp_records.expires <= now()`,
        values,
      );
    },
    dropExpired: async () => void (await query("delete from psp_records where expires <= now()")),
  };
}
