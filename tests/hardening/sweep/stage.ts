import { mkdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { startMcpWorld } from "../../mcp/support.js";
import { filesUnder } from "../../profiles/support.js";
import { type CliOptions, startCli } from "../../support/cli.js";
import { processesOf, watchProcessesOf } from "../../support/processes.js";
import { deadAddress } from "../../support/targets.js";
import { waitFor } from "../../support/wait.js";
import { startXvfb } from "../../support/xvfb.js";

/** A text as it would look in UTF-8, UTF-16, hex, and base64 at each offset. */
function disguises(text: string) {
  const base64 = ["", "x", "xx"].map((pad) =>
    Buffer.from(pad + text)
      .toString("base64")
      .slice(4, -4),
  );
  const hex = Buffer.from(text).toString("hex");
  return [Buffer.from(text, "utf16le"), ...[text, hex, ...base64].map((form) => Buffer.from(form))];
}

/**
 * A site, a store and settings whose every secret holds one marker. Commands run here are watched for
 * that marker, and for anything that outlives them. Files that should hold secrets go in `asked`.
 */
export async function startStage() {
  const world = await startMcpWorld();
  const screen = await startXvfb();
  const { marker } = world.site;
  const dead = await deadAddress();
  const env = Object.assign(world.env, {
    DISPLAY: screen.display,
    PSP_PASSPHRASE: `${marker}-passphrase`,
    PSP_API_KEY: `${marker}-key-of-the-admin`,
    PSP_PROXY_PASSWORD: `${marker}-proxy`,
    BROWSERBASE_BASE_URL: dead,
    GOLOGIN_BASE_URL: dead,
  });
  mkdirSync(world.dir.file("asked"));
  const forms = disguises(marker);
  const shows = (data: string | Buffer) => forms.some((form) => Buffer.from(data).includes(form));

  const { found: inArguments, stop: stopWatching } = watchProcessesOf(marker);
  const outcomes = new Set<string>();

  async function expectNothingLeft(what: string) {
    await waitFor(`the browsers of ${what} to end`, () => processesOf(world.tmp).length === 0, 10_000);
    // Playwright keeps one folder for each user's sockets. It must be empty.
    const left = filesUnder(world.tmp).filter((name) => !/^pw-\w+(\/browser)?$/.test(name));
    expect.soft(left, `files left by ${what}`).toEqual([]);
    expect.soft(await world.holder("work"), `a lease left by ${what}`).toBeUndefined();
  }

  /** `gives` says that standard output was asked to hold a secret. `stays` leaves other work running. */
  function start(args: string[], { gives = false, stays = false, ...options }: CliOptions & Marks = {}) {
    const what = `psp ${args.join(" ")}`;
    const run = startCli(["--debug", ...args], { ...options, env: { ...env, ...options.env } });
    async function ends(status: number) {
      const deadline = setTimeout(() => run.child.kill("SIGKILL"), 90_000);
      const result = await run.done.finally(() => clearTimeout(deadline));
      expect.soft(result.status, `${what}\n${result.all}`).toBe(status);
      expect.soft(shows(result.stdout), `${what}\n${result.stdout}`).toBe(gives);
      expect.soft(shows(result.stderr), `${what}\n${result.stderr}`).toBe(false);
      outcomes.add(`${args[0]} ${status === 0 || status > 128 ? "works" : "fails"}`);
      if (!stays) await expectNothingLeft(what);
      return result;
    }
    const says = (pattern: RegExp) =>
      waitFor(
        what,
        () => {
          const said = run.output.stdout + run.output.stderr;
          return pattern.exec(said) ?? (run.child.exitCode !== null && expect.fail(said));
        },
        60_000,
      ) as Promise<RegExpExecArray>;
    return { ...run, ends, says };
  }

  return {
    ...world,
    marker,
    dead,
    shows,
    start,
    outcomes,
    expectNothingLeft,
    asked: (name: string) => world.dir.file("asked", name),
    run: (status: number, ...call: Parameters<typeof start>) => start(...call).ends(status),
    /** Where the marker is: processes that had it among their arguments, and files. */
    leaks() {
      const files = filesUnder(world.dir.path).filter((name) => {
        const path = join(world.dir.path, name);
        return !name.startsWith("asked/") && statSync(path).isFile() && shows(readFileSync(path));
      });
      return [...inArguments, ...files];
    },
    async [Symbol.asyncDispose]() {
      stopWatching();
      await screen.close();
      await world[Symbol.asyncDispose]();
    },
  };
}

type Marks = { gives?: boolean; stays?: boolean };
export type Stage = Awaited<ReturnType<typeof startStage>>;
