import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { promisify } from "node:util";
import { finderFor } from "../../scripts/setup/finder.js";
import { findGitea, HOW_TO_GET_GITEA } from "../../scripts/setup/gitea.mjs";
import { freePort } from "../support/postgres.js";
import { waitFor } from "../support/wait.js";

export interface Account {
  user: string;
  password: string;
}

/** Gitea on SQLite, with one account, and with everything that would leave the machine turned off. */
export async function startGitea(folder: string, { user, password }: Account) {
  const program = findGitea(finderFor(process.env));
  if (!program) throw new Error(`Gitea is missing. ${HOW_TO_GET_GITEA}`);
  const port = await freePort();
  const config = `${folder}/gitea.ini`;
  const settings = [
    `RUN_USER = ${userInfo().username}`,
    // CI runs as root.
    "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true",
    "[security]\nINSTALL_LOCK = true",
    "[database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL",
    `[server]\nDOMAIN = 127.0.0.1\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = ${port}`,
    "DISABLE_SSH = true\nOFFLINE_MODE = true",
    "[cron.update_checker]\nENABLED = false",
  ];
  writeFileSync(config, settings.join("\n"));
  const gitea = commandsOf(program, folder, { GITEA_WORK_DIR: folder });
  await gitea.run("migrate", "--config", config);
  const account = [`--username=${user}`, `--password=${password}`, `--email=${user}@example.test`];
  await gitea.run("admin", "user", "create", "--config", config, "--must-change-password=false", ...account);
  return gitea.serve(port, "web", "--config", config);
}

/** A new Django project, which is its admin site and nothing else, with one account. */
export async function startDjango(folder: string, { user, password }: Account) {
  await commandsOf("django-admin", folder).run("startproject", "office", folder);
  const django = commandsOf("django-admin", folder, {
    PYTHONPATH: folder,
    DJANGO_SETTINGS_MODULE: "office.settings",
    DJANGO_SUPERUSER_PASSWORD: password,
  });
  await django.run("migrate");
  await django.run("createsuperuser", "--no-input", `--username=${user}`, `--email=${user}@example.test`);
  const port = await freePort();
  return django.serve(port, "runserver", "--noreload", `127.0.0.1:${port}`);
}

/** Runs an application's commands with `folder` as their home, so that they write nowhere else. */
function commandsOf(program: string, folder: string, env = {}) {
  const options = { cwd: folder, env: { PATH: process.env.PATH, HOME: folder, ...env } };
  return {
    run: (...args: string[]) => promisify(execFile)(program, args, options),

    async serve(port: number, ...args: string[]) {
      const server = spawn(program, args, options);
      let log = "";
      for (const stream of [server.stdout, server.stderr]) stream.on("data", (text) => (log += text));
      const closed = once(server, "close");
      const stop = async () => {
        server.kill("SIGKILL");
        await closed;
      };
      const url = `http://127.0.0.1:${port}`;
      try {
        await waitFor(program, () => server.exitCode !== null || fetch(url, { method: "HEAD" }), 120_000);
        if (server.exitCode !== null) throw new Error(`It exited with status ${server.exitCode}.`);
      } catch (cause) {
        await stop();
        throw new Error(`${program} did not start:\n${log}`, { cause });
      }
      return { url, [Symbol.asyncDispose]: stop };
    },
  };
}
