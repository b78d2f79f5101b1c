import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { findBrowser } from "../../src/browsers/find.js";
import { readSettings } from "../../src/system/settings.js";
import { type CliOptions, startCli } from "../support/cli.js";
import { page, startSite } from "../support/site.js";

/** Whichever of the Chromium family the tests run in. */
export const installed = findBrowser(readSettings(process.env));

export function writeTree(root: string, files: Record<string, string | Buffer | object>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    const plain = typeof content === "string" || Buffer.isBuffer(content);
    writeFileSync(join(root, name), plain ? content : JSON.stringify(content));
  }
}

export const filesUnder = (root: string) =>
  readdirSync(root, { recursive: true, encoding: "utf8" }).map((name) => name.replaceAll("\\", "/"));

/** Each file's bytes and each file's and folder's time of change. */
export function fingerprint(root: string) {
  return filesUnder(root).map((name) => {
    const found = statSync(join(root, name));
    const bytes = found.isFile() ? readFileSync(join(root, name)) : "";
    return [name, found.mtimeMs, createHash("sha256").update(bytes).digest("hex")];
  });
}

export const copiesIn = (folder: string) =>
  readdirSync(folder).filter((name) => name.startsWith("psp-copy-"));

/** Starts `psp capture` on a profile, with `scratch` for its temporary files and its output. */
export function startCapture(
  profile: string,
  scratch: string,
  more: string[] = [],
  env: CliOptions["env"] = {},
) {
  const output = join(scratch, "session.psp.json");
  const args = [
    "capture",
    "--browser",
    installed.name,
    "--profile",
    profile,
    "--output",
    output,
    "--json",
    ...more,
  ];
  const run = startCli(args, { env: { TMPDIR: scratch, TEMP: scratch, ...env } });
  return { ...run, file: output, session: () => JSON.parse(readFileSync(output, "utf8")) };
}

export const SECRET = "secret-of-the-login";

/** `/login` sets a lasting cookie, on any host. */
export const startCookieSite = () =>
  startSite({ hosts: [] }, ({ pathname }) => ({
    ...page("Site"),
    cookies: pathname === "/login" ? [`sid=${SECRET}; Max-Age=86400; HttpOnly`] : [],
  }));
