export type Row = Record<string, unknown>;
export type Query = (sql: string, values?: (string | number)[]) => Row[];

/** A database and the files that may hold its latest changes. They must be copied together. */
export function sqliteFiles(path: string): string[] {
  return [path, `${path}-journal`, `${path}-wal`];
}

/** Opening a database writes to its folder, so `path` must be in a copy, never in a person's profile. */
export async function withDatabase<T>(path: string, work: (query: Query) => T): Promise<T> {
  const { default: sqlite } = await import("node-sqlite3-wasm");
  const database = new sqlite.Database(path, { fileMustExist: true });
  try {
    // This build has no shared memory, without which a write-ahead log can be read only in this mode.
    database.exec("PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF");
    return work((sql, values) => database.all(sql, values));
  } finally {
    database.close();
  }
}
