import type { PSPStorageEntry } from "../session/schema.js";
import type { Refusal, WebStorageName } from "./api.js";
import { errorName } from "./errors.js";

// Only the methods are used: as properties, keys such as `length` and `__proto__` are hidden.

const IS_FIREFOX = "mozInnerScreenX" in globalThis;

export function readWebStorage(name: WebStorageName): PSPStorageEntry[] {
  const storage = window[name];
  const keys = Array.from({ length: storage.length }, (_, index) => storage.key(index) ?? "");
  return keys.sort().flatMap((key) => {
    const value = storage.getItem(key);
    return value === null ? [] : { key, value };
  });
}

export function writeWebStorage({
  name,
  entries,
}: {
  name: WebStorageName;
  entries: PSPStorageEntry[];
}): Refusal[] {
  const storage = window[name];
  return entries.flatMap(({ key, value }, index) => {
    // Firefox takes such a key, but changes it on the way to the disk, where reading back cannot see it.
    if (IS_FIREFOX && name === "localStorage" && /\p{Surrogate}/u.test(key))
      return { index, error: "BrokenKeyError" };
    try {
      storage.setItem(key, value);
      return storage.getItem(key) === value ? [] : { index, error: "NotKeptError" };
    } catch (error) {
      return { index, error: errorName(error) };
    }
  });
}
