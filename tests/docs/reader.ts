import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { pspToPlaywright } from "../../src/adapters.js";
import { probeSchema } from "../../src/contract/setup.js";
import { saveNamed } from "../../src/named/save.js";
import { readSettings } from "../../src/system/settings.js";
import { CLI_PATH, testEnv } from "../support/cli.js";
import { area, cookie, entries, sessionOf } from "../support/sessions.js";
import { headlessShell } from "../support/shell.js";
import { page, startSite } from "../support/site.js";
import { tempDir } from "../support/temp.js";
import { waitFor } from "../support/wait.js";
import { blocksOf } from "./pages.js";

const HOST = "example.localhost";
const FORM = `<form action="/in"><label>Email <input name="user"></label>
  <label>Password <input type="password"></label><button>Log in</button></form>`;

/** The site that stands where the docs say example.com. `known` counts the requests that were logged in. */
async function startExampleSite() {
  const token = randomUUID();
  const seen = { known: 0 };
  const site = await startSite({ hosts: [] }, ({ pathname }, { headers }) => {
    if (pathname === "/in") return { cookies: [`sid=${token}; Path=/; Max-Age=9999`], redirect: "/" };
    if (pathname === "/login") return { body: FORM };
    if (!headers.cookie?.includes(token)) return { redirect: "/login" };
    seen.known += 1;
    const user = { email: "ada@example.com" };
    if (pathname === "/api/me") return { type: "application/json", body: JSON.stringify({ ...user, user }) };
    return {
      body: `${page("Account", 'fetch("/api/me").then((reply) => reply.json())').body}<p class="account-name">ada</p><a href="/out">Log out</a>`,
    };
  });
  return { ...site, token, seen, url: site.origin(HOST) };
}

/** A project with PSP and Playwright installed, and the files that the page being read names. */
export async function startReader(reading: string) {
  const shell = await headlessShell();
  const dir = tempDir();
  const site = await startExampleSite();
  const installed = dir.file("node_modules/@psp/core");
  mkdirSync(installed, { recursive: true });
  cpSync("package.json", join(installed, "package.json"));
  symlinkSync(process.env.TEST_BUILD!, join(installed, "dist"));
  symlinkSync(resolve("node_modules/playwright-core"), dir.file("node_modules/playwright"));
  writeFileSync(dir.file("psp"), `#!/bin/sh\nexec node "${resolve("tests/docs/psp.mjs")}" "$@"\n`, {
    mode: 0o755,
  });
  const env = testEnv({
    ...{
      HOME: dir.path,
      PSP_HOME: dir.file(".psp"),
      PATH: `${dir.path}:${process.env.PATH}`,
      REAL_PSP: CLI_PATH,
      STAYING: "serve",
    },
    ...{ PSP_PASSPHRASE: "a passphrase", SITE_USER: "ada", SITE_PASSWORD: "a password" },
  });

  const swaps: [RegExp | string, string][] = [];
  const local = (text: string) =>
    swaps
      .reduce((all, [from, to]) => all.replaceAll(from, to), text)
      .replace(/https:\/\/((app\.)?example\.com|bank\.example|github\.com)/g, site.url)
      .replace(/\bexample\.com\b/g, HOST);
  const example = (otherwise: string, holding: string) =>
    [reading, otherwise].flatMap(blocksOf).find(({ text }) => text.includes(holding))!.text;
  const session = sessionOf(
    {
      cookies: [cookie({ value: site.token, domain: HOST })],
      areas: [area(site.url, { localStorage: entries({ theme: "dark" }) })],
    },
    { name: "work" },
  );
  const files = {
    "job.mjs": local(example("docs/run.md", "// job.mjs")),
    "login.mjs": example("docs/login.md", "export default"),
    "person.mjs": example("docs/login.md", "export default"),
    "work.psp.json": JSON.stringify(session),
    "session.psp.json": JSON.stringify({ ...session, name: "staging" }),
    "auth.json": JSON.stringify(pspToPlaywright(session)),
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(dir.file(name), text);
  const probe = {
    ...probeSchema.parse({ url: `${site.url}/api/me`, identity: "json:email" }),
    trusted: true,
  };
  const settings = readSettings(env);
  const store = (name: string) => saveNamed(name, session, { setup: { probes: [probe] } }, { settings });

  async function exec(program: string, args: string[]) {
    try {
      return (await promisify(execFile)(program, args, { cwd: dir.path, env, timeout: 110_000 })).stdout;
    } catch (error: any) {
      throw new Error(`${args.at(-1)}\n${error.stdout}${error.stderr}`);
    }
  }

  /** What a snippet takes for granted, made only if it uses the name without declaring it. */
  function prelude(text: string) {
    const uses = (name: string) =>
      new RegExp(`\\b${name}\\b`).test(text) &&
      !new RegExp(`(const|import) (\\{[^}]*)?\\b${name}\\b`).test(text);
    const launch = JSON.stringify({ executablePath: shell });
    const lines = ['import * as playwright from "playwright";', 'import * as psp from "@psp/core";'];
    lines.push(
      'Object.assign(globalThis, psp, { chromium: playwright.chromium, passphrase: "a passphrase" });',
    );
    if (["browser", "context", "page"].some(uses))
      lines.push(
        `globalThis.browser = await playwright.chromium.launch(${launch});`,
        "globalThis.context = await globalThis.browser.newContext();",
        "globalThis.page = await globalThis.context.newPage();",
        `await globalThis.page.goto("${site.url}/in");`,
      );
    return lines.join("\n");
  }

  return {
    site,
    dir,
    env,
    store,
    /** Text to replace in every later example. */
    swap: (from: string, to: string) => swaps.push([from, to]),
    // A reader waits for a server to start before typing on, and here `psp` does.
    sh: (text: string) => exec("bash", ["-eo", "pipefail", "-c", local(text).replace(/ &( |$)/gm, "$1")]),
    js(text: string) {
      // The reader pastes the variables that a bridge has printed, for a job that is on the host itself.
      const printed = dir.file("bridge.log");
      if (env.STAYING === "bridge")
        Object.assign(
          env,
          JSON.parse(readFileSync(printed, "utf8").replaceAll("host.docker.internal", "127.0.0.1")).env,
        );
      writeFileSync(
        dir.file("example.mjs"),
        `${prelude(text)}\n${local(text)}\nawait globalThis.browser?.close();\nprocess.exit();`,
      );
      return exec(process.execPath, ["example.mjs"]);
    },
    async [Symbol.asyncDispose]() {
      const pids = existsSync(dir.file("running"))
        ? readFileSync(dir.file("running"), "utf8").match(/\d+/g)!
        : [];
      const isAlive = (pid: string) =>
        existsSync(`/proc/${pid}`) && readFileSync(`/proc/${pid}/cmdline`).includes(CLI_PATH);
      for (const pid of pids.reverse().filter(isAlive)) {
        process.kill(Number(pid));
        await waitFor("a command to end", () => !isAlive(pid), 60_000);
      }
      await site.close();
      dir[Symbol.dispose]();
    },
  };
}

export type Reader = Awaited<ReturnType<typeof startReader>>;
