import { join } from "node:path";
import { ADMIN, type Share } from "../../../contract/api.js";
import { DirectoryStore } from "../../../store/directory.js";
import { namesIn } from "../../../store/disk.js";
import type { Actor } from "../../../store/hosted.js";
import { recordedKeyId, storeKey } from "../../../store/key.js";
import type { Settings } from "../../../system/settings.js";
import type { Backend, BackendHooks } from "../../backend.js";
import { Records } from "../../records.js";
import { fileAudit } from "./audit.js";
import { directoryCatalog } from "./catalog.js";
import { fileRecords } from "./records.js";
import { Watcher } from "./watch.js";

// The prefix keeps a name such as `con` from meaning a device on Windows.
const USER_FOLDER = /^user-(.+)\.d$/;

/** The admin's sessions are those of the local commands. All else lies beside them, in `server/`. */
export async function openDirectory(settings: Settings, hooks: BackendHooks): Promise<Backend> {
  const key = await storeKey(settings, true);
  const root = join(settings.storageDir, "server");
  const records = fileRecords(join(root, "records"));
  const shares = new Records<Share[]>(records, "shares", key);

  const store = (owner: string, actor?: Actor): DirectoryStore => {
    const storageDir = owner === ADMIN ? settings.storageDir : join(root, `user-${owner}.d`);
    return new DirectoryStore({ ...settings, storageDir }, actor);
  };
  const owners = async (): Promise<string[]> => [
    ADMIN,
    ...(await namesIn(root)).flatMap((name) => USER_FOLDER.exec(name)?.[1] ?? []),
  ];
  const watcher = new Watcher({ owners, store, shares }, hooks);
  await watcher.start();

  return {
    kind: "directory",
    key,
    records,
    audit: fileAudit(join(root, "audit")),
    catalog: directoryCatalog(watcher, hooks),
    store,
    wrote: (owner, sessionId) => watcher.look(owner, sessionId).catch(hooks.onError),
    publish: async (event) => hooks.onEvent(event),
    ping: async () => void (await recordedKeyId(settings)),
    close: async () => watcher.stop(),
  };
}
