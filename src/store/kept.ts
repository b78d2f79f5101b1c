import { rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import type { PSPSession } from "../session/schema.js";
import { seal } from "../session/seal.js";
import { documentText } from "../session/text.js";
import { writePrivateFile } from "../system/files.js";
import { namesIn, randomSuffix } from "./disk.js";
import { localKey, type StoreSettings } from "./key.js";
import { entryName } from "./names.js";

// States that a store refused or could not take. They are kept outside it, since the store may be what failed.

const keptFolder = ({ pspHome }: StoreSettings): string => join(pspHome, "kept");

/** Returns the path of an ordinary sealed session file, under the local key. */
export async function keepState(session: PSPSession, settings: StoreSettings): Promise<string> {
  const time = new Date().toISOString().replace(/[-:]|\.\d+/g, "");
  const name = `${entryName(session.name)}.${time}.${randomSuffix().slice(0, 6)}.psp.enc`;
  const path = join(keptFolder(settings), name);
  await writePrivateFile(path, documentText(await seal(session, { key: await localKey(settings) })));
  return path;
}

export function isKept(path: string, settings: StoreSettings): boolean {
  return dirname(resolve(path)) === keptFolder(settings);
}

export async function keptStates(name: string, settings: StoreSettings): Promise<string[]> {
  const folder = keptFolder(settings);
  const files = await namesIn(folder);
  const prefix = `${entryName(name)}.`;
  return files.flatMap((file) => (file.startsWith(prefix) ? [join(folder, file)] : [])).sort();
}

export async function dropKeptStates(name: string, settings: StoreSettings): Promise<void> {
  for (const path of await keptStates(name, settings)) await rm(path, { force: true });
}
