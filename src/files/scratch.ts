import { rmSync } from "node:fs";
import { mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ownerSchema } from "../contract/record.js";
import { isKnownDead, thisOwner } from "../store/owner.js";
import { onExit } from "../system/cleanup.js";
import { writeError } from "../system/files.js";

const PREFIX = "psp-state-";
const OWNER = "owner.json";

/** A private folder for unencrypted state. It is removed at exit or, after a kill, by the next PSP process. */
export async function scratchFolder(): Promise<{ file(name: string): string; remove(): void }> {
  try {
    await sweep();
    const path = await mkdtemp(join(tmpdir(), PREFIX));
    const remove = (): void => {
      rmSync(path, { recursive: true, force: true, maxRetries: 5 });
      forget();
    };
    const forget = onExit(remove);
    await writeFile(join(path, OWNER), JSON.stringify(thisOwner()));
    return { file: (name) => join(path, name), remove };
  } catch (error) {
    throw writeError(tmpdir(), error);
  }
}

async function sweep(): Promise<void> {
  for (const name of (await readdir(tmpdir())).filter((entry) => entry.startsWith(PREFIX))) {
    const path = join(tmpdir(), name);
    try {
      const owner = ownerSchema.parse(JSON.parse(await readFile(join(path, OWNER), "utf8")));
      if (isKnownDead(owner)) await rm(path, { recursive: true, force: true });
    } catch {
      // It is another user's, or its owner is still making it.
    }
  }
}
