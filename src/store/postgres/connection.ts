import pg from "pg";
import { badUsage, PspError } from "../../base/errors.js";

const CONNECT_MS = 10_000;
const STATEMENT_MS = 60_000;

/** Runs one statement, which is prepared once for each connection unless its plan depends on its values. */
export type Query = <Row = unknown>(
  text: string,
  values?: unknown[],
  options?: { planEachTime?: boolean },
) => Promise<Row[]>;

export function clientConfig(url: string): pg.ClientConfig {
  // The address is not quoted, since it holds a password.
  if (!/^postgres(ql)?:\/\//.test(url) || !URL.canParse(url.replace("@/", "@localhost/"))) {
    const fix = "Write it as postgres://USER:PASSWORD@HOST/DATABASE, with the password percent-encoded.";
    throw badUsage("PSP_DATABASE_URL is not a PostgreSQL URL.", fix);
  }
  return {
    connectionString: url,
    application_name: "psp",
    keepAlive: true,
    connectionTimeoutMillis: CONNECT_MS,
    statement_timeout: STATEMENT_MS,
    query_timeout: STATEMENT_MS + CONNECT_MS,
    // A replica that is frozen in a transaction must not keep a session locked.
    idle_in_transaction_session_timeout: STATEMENT_MS,
  };
}

const statementNames = new Map<string, string>();

export function queryOn(client: pg.Pool | pg.PoolClient): Query {
  return async (text, values, { planEachTime } = {}) => {
    const prepared = values !== undefined && !planEachTime;
    if (prepared && !statementNames.has(text)) statementNames.set(text, `psp${statementNames.size}`);
    try {
      return (await client.query({ text, values, name: prepared ? statementNames.get(text) : undefined }))
        .rows;
    } catch (error) {
      throw databaseError(error);
    }
  };
}

/** By the start of an SQLSTATE. The database's own words are not passed on, since they may quote a value. */
const OUTAGES: [RegExp, string, string][] = [
  [/^28/, "refused the user or the password", "Check them in PSP_DATABASE_URL."],
  [/^3D/, "does not exist", "Create it with `createdb`, or correct its name in PSP_DATABASE_URL."],
  [/^42501/, "refused this user the right to PSP's tables", "Make the user the database's owner."],
  [/^25006/, "is read-only", "Point PSP_DATABASE_URL at the primary."],
  [/^53/, "is out of disk, memory or connections", "Its log says which."],
  [/^(08|57|25P03)/, "is restarting, or took too long", "Try again in a moment."],
];

export function databaseError(cause: unknown): unknown {
  const code = (cause as { code?: string }).code;
  if (!(cause instanceof pg.DatabaseError)) {
    const message = `The database could not be reached (${code ?? "the connection failed"}).`;
    const fix = "Try again in a moment. If it lasts, check PSP_DATABASE_URL and that PostgreSQL is running.";
    return new PspError("database_unavailable", message, fix, { cause });
  }
  const outage = OUTAGES.find(([pattern]) => pattern.test(code ?? ""));
  return outage
    ? new PspError("database_unavailable", `The database ${outage[1]}.`, outage[2], { cause })
    : cause;
}
