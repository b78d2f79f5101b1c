import { readFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { textOf } from "../profile-files.js";
import { unpackMozLz4 } from "./firefox-mozlz4.js";

// What a Firefox started on a copy cannot give, read straight from the profile's files.

const storedCookie = z.object({
  host: z.string(),
  name: z.string().default(""),
  value: z.string().default(""),
  path: z.string().default("/"),
  secure: z.boolean().default(false),
  httponly: z.boolean().default(false),
  sameSite: z.number().default(0),
  originAttributes: z
    .object({
      userContextId: z.number().default(0),
      partitionKey: z.string().default(""),
      firstPartyDomain: z.string().default(""),
    })
    .prefault({}),
});

const storedTab = z.object({
  entries: z.array(z.object({ url: z.string() })).default([]),
  /** The current entry, counted from 1. */
  index: z.number().optional(),
  userContextId: z.number().default(0),
  /** By origin. zod only checks the entries, since its copy would lose a `__proto__` key. */
  storage: z
    .record(
      z.string(),
      z.custom<Record<string, string>>(
        (entries) => z.record(z.string(), z.string()).safeParse(entries).success,
      ),
    )
    .nullish(),
});

const sessionStore = z.object({
  cookies: z.array(storedCookie).default([]),
  windows: z.array(z.object({ tabs: z.array(storedTab).default([]) })).default([]),
});

export type SessionStore = z.infer<typeof sessionStore>;

// The first is written on quitting and the others while running. Those of earlier runs are not
// read: their session cookies ended when Firefox started without them.
const ON_QUIT = "sessionstore.jsonlz4";
const WHILE_RUNNING = ["sessionstore-backups/recovery.jsonlz4", "sessionstore-backups/recovery.baklz4"];

/** Session cookies and tabs. Undefined when the profile has no store that can be read. */
export async function readSessionStore(profile: string, open: boolean): Promise<SessionStore | undefined> {
  for (const name of open ? WHILE_RUNNING : [ON_QUIT, ...WHILE_RUNNING]) {
    try {
      return sessionStore.parse(JSON.parse(unpackMozLz4(await readFile(join(profile, name))).toString()));
    } catch {
      // Absent or damaged: Firefox, too, goes on to the next.
    }
  }
  return undefined;
}

export interface StoredWorker {
  /** The origin attributes: empty, or as `^userContextId=1`. */
  suffix: string;
  scope: string;
  scriptURL: string;
  updateViaCache?: "imports" | "all" | "none";
}

/** serviceworker.txt has its version on the first line, and then a run of lines ending in `#` for each. */
export function readWorkers(profile: string): StoredWorker[] {
  const text = (textOf(join(profile, "serviceworker.txt")) ?? "").replaceAll("\r", "").replace(/^.*\n/, "");
  return text
    .split("\n#\n")
    .filter((entry) => entry.trim() !== "")
    .map((entry) => {
      const [suffix = "", scope = "", scriptURL = "", , , mode] = entry.split("\n");
      return {
        suffix,
        scope,
        scriptURL,
        updateViaCache: (["imports", "all", "none"] as const)[Number(mode)],
      };
    });
}

/** Gives a preference that the person has changed, by its name. */
export function readPreferences(profile: string): (name: string) => string | undefined {
  const text = textOf(join(profile, "prefs.js")) ?? "";
  const lines = [...text.matchAll(/^user_pref\("([^"]+)", "?(.*?)"?\);\r?$/gm)];
  const values = new Map(lines.map(([, name, value]) => [name, value]));
  return (name) => values.get(name);
}

/** The major version of the Firefox that last opened the profile. */
export function lastVersion(profile: string): number | undefined {
  const major = /^LastVersion=(\d+)/m.exec(textOf(join(profile, "compatibility.ini")) ?? "")?.[1];
  return major === undefined ? undefined : Number(major);
}
