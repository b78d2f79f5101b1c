import { randomBytes } from "node:crypto";
import { join } from "node:path";
import * as z from "zod";
import { PspError } from "../base/errors.js";
import { jsonOrNothing } from "../base/json.js";
import { keyIdOf, rawKey } from "../session/keys.js";
import type { Settings } from "../system/settings.js";
import { createOnce, readIfPresent } from "./disk.js";

export type StoreSettings = Pick<Settings, "pspHome" | "storageDir" | "encryptionKey">;

const FORMAT = 1;
const markerSchema = z.object({ format: z.int(), keyId: z.string() });

const keyPath = ({ pspHome }: StoreSettings): string => join(pspHome, "key");
const markerPath = ({ storageDir }: StoreSettings): string => join(storageDir, "store.json");

/** `PSP_ENCRYPTION_KEY`, or else this machine's own key, which is made on first use. */
export async function localKey(settings: StoreSettings): Promise<Buffer> {
  if (settings.encryptionKey) return rawKey(settings.encryptionKey);
  const path = keyPath(settings);
  const text =
    (await readIfPresent(path)) ?? (await createOnce(path, `${randomBytes(32).toString("base64")}\n`));
  try {
    return rawKey(text);
  } catch (cause) {
    const fix = "Restore it from a backup, or set PSP_ENCRYPTION_KEY to the key that it held.";
    throw new PspError("invalid_key", `The key file ${path} is damaged.`, fix, { cause });
  }
}

/** The id of the key that the store was first written with, if it has been written. Refuses a newer format. */
export async function recordedKeyId(settings: StoreSettings): Promise<string | undefined> {
  const path = markerPath(settings);
  const text = await readIfPresent(path);
  if (text === undefined) return undefined;
  const marker = markerSchema.safeParse(jsonOrNothing(text)).data;
  if (!marker) {
    const fix = "Delete that one file. It holds no session, and is written anew.";
    throw new PspError("store_damaged", `${path} is damaged.`, fix);
  }
  if (marker.format <= FORMAT) return marker.keyId;
  throw new PspError(
    "unsupported_version",
    `The store in ${settings.storageDir} has format ${marker.format}, and this PSP reads ${FORMAT}.`,
    "Upgrade PSP to the version that wrote it.",
  );
}

/** The local key, once it is known to be this store's. The first writer decides which key that is. */
export async function storeKey(settings: StoreSettings, writing: boolean): Promise<Buffer> {
  let recorded = await recordedKeyId(settings);
  const fix =
    "Set PSP_ENCRYPTION_KEY to the store's key (where it was made, that may be the file `key` in PSP_HOME), or set PSP_STORAGE_DIR to another folder.";
  if (recorded && !settings.encryptionKey && (await readIfPresent(keyPath(settings))) === undefined)
    throw new PspError("key_required", `There is no key here for the store in ${settings.storageDir}.`, fix);
  const key = await localKey(settings);
  const keyId = keyIdOf(key);
  if (!recorded && writing) {
    await createOnce(markerPath(settings), JSON.stringify({ format: FORMAT, keyId }));
    recorded = await recordedKeyId(settings);
  }
  if (!recorded || recorded === keyId) return key;
  const source = settings.encryptionKey ? "PSP_ENCRYPTION_KEY" : keyPath(settings);
  const message = `The store in ${settings.storageDir} is encrypted with key ${recorded}, but ${source} holds key ${keyId}.`;
  throw new PspError("wrong_key", message, fix);
}
