import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../base/errors.js";
import type { Loss } from "../base/report.js";
import type { ChromiumCopy } from "../browsers/profiles/chromium-copy.js";
import { readLocalStorage, usesLevelDb } from "../browsers/profiles/chromium-local-storage.js";
import { parseStorageKey } from "../driver/cdp/storage-key.js";
import type { Driver, KeyListing } from "../driver/driver.js";
import { siteScope } from "../session/scope.js";
import { emptyArea, type StorageArea } from "../session/state.js";
import { keyLabel, keyOf, uniqueKeys } from "../session/storage-key.js";
import { type CaptureOptions, namedOrigins, readDriver } from "../transfer/capture-session.js";

// Most origins hold only localStorage, and a page for each would take most of a capture's time.

export type Reading = Awaited<ReturnType<typeof readDriver>>;

/** Whether a capture takes the storage that Chromium files under this text. It never takes an extension's. */
export function wantedBy(options: CaptureOptions): (storageKey: string) => boolean {
  const scope = siteScope(options.sites);
  const named = namedOrigins(options);
  return (text) => {
    const key = parseStorageKey(text);
    if (!key || !scope.hasKey(key)) return false;
    return !named || (named.includes(key.origin) && key.topLevelSite === undefined);
  };
}

/** The localStorage in the copy's files, where PSP knows their format. Call it before the browser starts. */
export function localStorageOnDisk(
  copy: ChromiumCopy,
  options: CaptureOptions,
  losses: Loss[],
): StorageArea[] {
  if (!usesLevelDb(copy.profile)) return [];
  const wanted = wantedBy(options);
  try {
    return [...readLocalStorage(copy.profile)].flatMap(([text, localStorage]) => {
      const key = wanted(text) && parseStorageKey(text);
      return key ? { ...emptyArea(key), localStorage } : [];
    });
  } catch (error) {
    // The browser reads what it can of damaged files, and passes over the rest in silence.
    losses.push({
      code: "storage_unreadable",
      subject: "part of the profile's localStorage",
      reason: `Its files are damaged or were being written, so entries may be missing. ${messageOf(error)}`,
      fix: "Quit the browser and capture again.",
    });
    return [];
  }
}

/** Reads the copy through its browser, except for the origins that `onDisk` already gives in full. */
export async function readCopy(
  driver: Driver,
  copy: ChromiumCopy,
  onDisk: StorageArea[],
  options: CaptureOptions,
): Promise<Reading> {
  const read = (list: () => Promise<KeyListing>): Promise<Reading> =>
    readDriver({ ...driver, listStorageKeys: async () => withStoredKeys(await list(), copy) }, options);
  const [sample] = onDisk;
  if (sample && copy.buckets && !options.origins?.length) {
    const reading = await read(async () => ({ keys: [sample], complete: true }));
    if (browserAgreesWithDisk(reading, onDisk)) return addAreas(reading, onDisk);
  }
  return read(() => driver.listStorageKeys());
}

/** A browser that has just started does not list an origin whose only storage is a database not yet opened. */
function withStoredKeys(listing: KeyListing, copy: ChromiumCopy): KeyListing {
  if (!copy.buckets) return { ...listing, complete: false };
  const stored = [...copy.buckets, ...copy.permitted];
  const keys = [...listing.keys, ...stored.flatMap((text) => parseStorageKey(text) ?? [])];
  return { keys, complete: listing.complete };
}

function byLabel(areas: StorageArea[]): Map<string, StorageArea> {
  return new Map(areas.map((area) => [keyLabel(area), area]));
}

/** Whether the browser saw what the files say, wherever it looked. If not, it keeps localStorage elsewhere. */
function browserAgreesWithDisk({ state, coverage }: Reading, onDisk: StorageArea[]): boolean {
  const [seen, stored] = [byLabel(state.areas), byLabel(onDisk)];
  const visited = coverage.storage.filter(({ kinds }) => kinds.includes("localStorage")).map(keyLabel);
  return (
    visited.some((label) => stored.has(label)) &&
    visited.every((label) =>
      isDeepStrictEqual(seen.get(label)?.localStorage ?? [], stored.get(label)?.localStorage ?? []),
    )
  );
}

function addAreas(reading: Reading, onDisk: StorageArea[]): Reading {
  const { state, coverage } = reading;
  const areas = byLabel([...onDisk, ...state.areas]);
  const kinds = new Map(coverage.storage.map((read) => [keyLabel(read), read.kinds]));
  const keys = uniqueKeys([...onDisk, ...coverage.storage]);
  state.areas = keys.flatMap((key) => areas.get(keyLabel(key)) ?? []);
  coverage.storage = keys.map((key) => ({
    ...keyOf(key),
    kinds: kinds.get(keyLabel(key)) ?? ["localStorage"],
  }));
  return reading;
}
