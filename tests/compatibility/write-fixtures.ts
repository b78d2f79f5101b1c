// At each release: `npm run build && npx tsx tests/compatibility/write-fixtures.ts`.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { startBrowser } from "../support/browser.js";
import { startKindsSite } from "../support/kinds/index.js";
import { startPostgres } from "../support/postgres.js";
import { PASSPHRASE, RELEASES, SETTINGS } from "./releases.js";

process.env.TEST_BUILD = resolve("dist");
const { runCli } = await import("../support/cli.js");
const { startServer } = await import("../support/server.js");

const folder = join(RELEASES, JSON.parse(readFileSync("package.json", "utf8")).version);
if (existsSync(folder)) throw new Error(`${folder} is what that release wrote, and must stay as it is.`);
mkdirSync(folder, { recursive: true });
const [home, clear] = [join(folder, "home"), join(folder, "session.psp.json")];

async function psp(args: string[], env = {}) {
  const { status, all, stdout } = await runCli(args, { env: { ...SETTINGS, PSP_HOME: home, ...env } });
  if (status !== 0) throw new Error(all);
  return stdout.trim();
}

async function writeFiles() {
  await using site = await startKindsSite({ https: false });
  await using browser = await startBrowser();
  await site.plant(browser.person);
  await psp(["capture", "--browser-url", browser.httpUrl, "--ttl", "never", "--output", clear]);
  const seal = (name: string) => ["convert", "--input", clear, "--output", join(folder, name)];
  await psp(seal("key.psp.enc"));
  await psp(seal("passphrase.psp.enc"), { PSP_ENCRYPTION_KEY: "", PSP_PASSPHRASE: PASSPHRASE });
}

/** Two revisions and a tag, a second user with a share, and a session of their own. Gives that user's key. */
async function fillServer(databaseUrl?: string) {
  await using server = await startServer({ home, databaseUrl, env: SETTINGS });
  const remote = { PSP_SERVER_URL: server.url };
  await psp(["import", "schema/vectors/full.psp.json", "--name", "work", "--ttl", "never"], remote);
  await psp(
    ["import", clear, "--name", "work", "--ttl", "never", "--tag", "kept", "--replace", "--force"],
    remote,
  );
  const key = await psp(["keys", "create", "ci"], remote);
  await psp(["share", "work", "ci"], remote);
  await psp(["import", join(folder, "key.psp.enc"), "--name", "own", "--ttl", "never"], {
    ...remote,
    PSP_API_KEY: key,
  });
  return key;
}

await writeFiles();
await using postgres = await startPostgres();
const databaseUrl = await postgres.newDatabase();
const keys = { directory: await fillServer(), postgres: await fillServer(databaseUrl) };
// It only says where a server was running.
rmSync(join(home, "server.json"), { force: true });
writeFileSync(join(folder, "keys.json"), `${JSON.stringify(keys, null, 2)}\n`);
const dump = execFileSync("pg_dump", ["--inserts", "--no-owner", databaseUrl], {
  encoding: "utf8",
  maxBuffer: 1e8,
});
// Lines with a backslash are for psql.
writeFileSync(join(folder, "database.sql"), dump.replace(/^(--|\\\w).*\n/gm, "").replace(/\n+/g, "\n"));
