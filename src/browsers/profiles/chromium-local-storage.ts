import { join } from "node:path";
import type { PSPStorageEntry } from "../../session/schema.js";
import { namesIn } from "../profile-files.js";
import { readLevelDb } from "./leveldb/read.js";

/** Whether LevelDB is the only place in which this profile keeps localStorage. Chromium is moving it to SQLite. */
export function usesLevelDb(profile: string): boolean {
  return (
    namesIn(join(profile, "Local Storage")).join() === "leveldb" &&
    namesIn(join(profile, "Local Storage/leveldb")).includes("CURRENT") &&
    !namesIn(profile).includes("LocalStorage")
  );
}

/** Every origin's localStorage, by Chromium's text for its storage key. Throws for what it does not understand. */
export function readLocalStorage(profile: string): Map<string, PSPStorageEntry[]> {
  const areas = new Map<string, PSPStorageEntry[]>();
  for (const [name, value] of readLevelDb(join(profile, "Local Storage/leveldb"))) {
    if (name === "VERSION" && value.toString() !== "1") throw new RangeError("The format is a newer one.");
    // An entry's name is `_`, the storage key, a NUL and the entry's key. The rest is bookkeeping.
    if (!name.startsWith("_")) continue;
    const end = name.indexOf("\0");
    const entries = areas.get(name.slice(1, end)) ?? [];
    entries.push({ key: decode(Buffer.from(name.slice(end + 1), "latin1")), value: decode(value) });
    areas.set(name.slice(1, end), entries);
  }
  for (const entries of areas.values()) entries.sort((a, b) => (a.key < b.key ? -1 : 1));
  return areas;
}

function decode(text: Buffer): string {
  if ((text[0] ?? 0) > 1) throw new RangeError("A text has an unknown encoding.");
  return text.toString(text[0] === 0 ? "utf16le" : "latin1", 1);
}
