import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { expect } from "vitest";
import { tempHome } from "../store/support.js";
import { type CliOptions, runCli } from "../support/cli.js";
import { chromiumForAPerson, endpointIn } from "../support/port-browser.js";
import { MARKER } from "./site.js";

/** A store and a temporary folder of its own. No output of `psp` may hold a marker. */
export function loginHome(...markers: string[]) {
  const home = tempHome();
  const tmp = home.file("t");
  mkdirSync(tmp);
  const env = { ...home.env, TMPDIR: tmp };
  function discreet<T extends { all: string }>(result: T) {
    for (const marker of [MARKER, ...markers]) expect(result.all).not.toContain(marker);
    return result;
  }
  const psp = (args: string[], options: CliOptions = {}) =>
    runCli(args, { ...options, env: { ...env, ...options.env } }).then(discreet);
  const temporaryProfiles = () => readdirSync(tmp).filter((name) => name.startsWith("psp-profile-"));
  return {
    ...home,
    env,
    psp,
    discreet,
    temporaryProfiles,
    /** The environment for a command whose browser the test will reach at `endpoint`. */
    personEnv: () => ({ ...env, PSP_BROWSER_PATH: chromiumForAPerson(home.path) }),
    /** The debugging endpoint of the browser that is open now. */
    endpoint: () => endpointIn(home.file("t", temporaryProfiles()[0])),
    /** The exit status of a fresh check, with what it found. */
    async check(name = "work") {
      const { status, json } = await psp(["check", name, "--fresh", "--timeout", "30s", "--json"]);
      const [{ identity, evidence }] = json().manifest.services;
      return { exit: status, status: json().status, identity, detail: evidence.detail };
    },
    /** Writes a script into a project that has Playwright installed. */
    script(name: string, source: string) {
      if (!readdirSync(home.path).includes("node_modules"))
        symlinkSync(resolve("node_modules"), home.file("node_modules"), "junction");
      writeFileSync(home.file(name), source);
      return home.file(name);
    },
  };
}

export const FORM_SCRIPT = `export default async function ({ page, url }) {
  await page.goto(url);
  await page.fill("[name=user]", process.env.ACCOUNT ?? "ada@example.com");
  await page.fill("[name=password]", "${MARKER}");
  await page.click("button");
  await page.waitForFunction("window.user");
  console.log("done");
}`;
