import { type ChildProcess, execFile, execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chownSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { postgresFolder } from "../../scripts/setup/postgres.mjs";
import { tempDir } from "./temp.js";
import { waitFor } from "./wait.js";

/** PostgreSQL refuses to run as root. */
function ordinaryUser() {
  if (process.getuid?.() !== 0) return undefined;
  const [uid, gid] = ["-u", "-g"].map((flag) => Number(execFileSync("id", [flag, "nobody"])));
  return { uid, gid };
}

export async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** Runs one statement on a connection of its own. */
export async function sql(url: string, text: string, values?: unknown[]) {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  return (await client.query(text, values).finally(() => client.end())).rows;
}

export type Postgres = Awaited<ReturnType<typeof startPostgres>>;

/** A real PostgreSQL with its default durability, on loopback, in a folder that is removed on disposal. */
export async function startPostgres() {
  const bin = postgresFolder();
  if (!bin) throw new Error("PostgreSQL is not installed. `npm test` installs it, or says how to.");
  const dir = tempDir();
  const user = ordinaryUser();
  if (user) chownSync(dir.path, user.uid, user.gid);
  const options = { ...user, cwd: dir.path, env: { PATH: process.env.PATH, LC_ALL: "C" } };
  const password = randomBytes(12).toString("hex");
  writeFileSync(dir.file("password"), password, { mode: 0o644 });
  const layout =
    "--pgdata=data --username=psp --pwfile=password --auth=scram-sha-256 --encoding=UTF8 --no-sync";
  await promisify(execFile)(join(bin, "initdb"), layout.split(" "), options);

  const port = await freePort();
  const urlOf = (database: string) => `postgres://psp:${password}@127.0.0.1:${port}/${database}`;
  let running: { child: ChildProcess; exited: Promise<unknown> } | undefined;
  let databases = 0;
  const abandon = () => running?.child.kill("SIGQUIT");
  process.once("exit", abandon);

  async function start() {
    const args = ["-D", "data", "-h", "127.0.0.1", "-p", String(port), "-c", "unix_socket_directories="];
    const child = spawn(join(bin!, "postgres"), args, { ...options, stdio: ["ignore", "ignore", "pipe"] });
    running = { child, exited: once(child, "exit") };
    let log = "";
    child.stderr.on("data", (text) => {
      log = (log + text).slice(-2000);
    });
    await waitFor("PostgreSQL", () => child.exitCode !== null || sql(urlOf("postgres"), "select"), 60_000);
    if (child.exitCode !== null) throw new Error(`PostgreSQL did not start:\n${log}`);
  }
  /** A crash writes nothing out, so the next start recovers from the log. */
  async function stop(how: "cleanly" | "crash" = "cleanly") {
    running?.child.kill(how === "crash" ? "SIGQUIT" : "SIGINT");
    await running?.exited;
  }
  await start();

  return {
    start,
    stop,
    /** The URL of an empty database. */
    async newDatabase(clauses = "") {
      const name = `psp${++databases}`;
      await sql(urlOf("postgres"), `create database ${name} ${clauses}`);
      return urlOf(name);
    },
    async [Symbol.asyncDispose]() {
      await stop("crash");
      process.off("exit", abandon);
      dir[Symbol.dispose]();
    },
  };
}
