import { existsSync, readdirSync } from "node:fs";
import { delimiter, join } from "node:path";

// Debian keeps the server's programs off PATH, in a folder for each version.
const DEBIAN = "/usr/lib/postgresql";

/** The folder that holds PostgreSQL's `initdb` and `postgres`, if there is one. */
export function postgresFolder() {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : [];
  const folders = [
    ...(process.env.PATH ?? "").split(delimiter),
    ...versions.map((v) => join(DEBIAN, v, "bin")),
  ];
  return folders.find((folder) => ["initdb", "initdb.exe"].some((name) => existsSync(join(folder, name))));
}
