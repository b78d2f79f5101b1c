import { findTagged, isTagged, TAG } from "../base/codec/tags.js";
import type { Report } from "../base/report.js";
import { plural } from "../base/words.js";
import { type Frame, PageError } from "../driver/frame.js";
import type { Refusal } from "../page/api.js";
import type { PSPIndexedDB, PSPObjectStore, PSPRecord } from "../session/schema.js";
import type { StorageArea } from "../session/state.js";
import { keyLabel } from "../session/storage-key.js";
import { explainPageError, unportableLoss } from "./failures.js";

const RECORDS_PER_CALL = 1000;
const CALLS_IN_FLIGHT = 3;

interface StorePlan {
  store: PSPObjectStore;
  whole: PSPRecord[];
  /** Records with a part that could not leave its browser, and the types of those parts. */
  partial: PSPRecord[];
  missing: Set<string>;
}

/** Replaces one database with the session's copy, and counts its records afterwards. */
export async function writeDatabase(
  frame: Frame,
  area: StorageArea,
  database: PSPIndexedDB,
  report: Report,
  onRecords: (count: number) => void,
): Promise<void> {
  const { name, version, objectStores } = database;
  const plans = objectStores.map(planStore);
  const stores = objectStores.map(({ name: store, keyPath, autoIncrement, indexes }) => {
    const counter = area.keyCounters.find((item) => item.database === name && item.store === store);
    return { name: store, keyPath, autoIncrement, indexes, nextKey: counter?.next };
  });
  const keep = plans.flatMap(({ store, partial }) => partial.map(({ key }) => ({ store: store.name, key })));
  try {
    await frame.call("prepareDatabase", { schema: { name, version, stores }, keep });
  } catch (error) {
    if (!(error instanceof PageError && error.errorName === "BlockedError")) throw error;
    report.losses.push({
      code: "database_blocked",
      subject: `IndexedDB ${name} of ${keyLabel(area)}`,
      reason: "A page is holding another version of this database open, so it was left as it was.",
      fix: `Close the tabs on ${area.origin} and restore again.`,
    });
    return;
  }

  const refusals = new Map<string, Refusal[]>();
  for (const plan of plans) refusals.set(plan.store.name, await putStore(frame, plan, onRecords));
  const counts = await frame.call("finishDatabase");
  report.moved.databases += 1;
  for (const { store, whole, partial, missing } of plans) {
    const subject = `IndexedDB ${name}/${store.name} of ${keyLabel(area)}`;
    const count = counts.find((item) => item.store === store.name)?.count ?? 0;
    const expected = whole.length + partial.filter(isWorthWriting).length;
    const refused = refusals.get(store.name) ?? [];
    const short = Math.max(expected - count, refused.length);
    report.moved.records += expected - short;
    for (const what of missing) report.losses.push(unportableLoss(subject, what));
    if (short === 0) continue;
    const reason = `Not written: ${explainPageError(refused[0]?.error ?? "NotKeptError")}`;
    report.losses.push({
      code: "storage_not_written",
      subject: `${plural(short, "record")} in ${subject}`,
      reason,
    });
  }
}

function planStore(store: PSPObjectStore): StorePlan {
  const plan: StorePlan = { store, whole: [], partial: [], missing: new Set() };
  for (const record of store.records) {
    const gaps = findTagged(record.value).filter((node) => node[TAG] === "Unportable");
    for (const { type } of gaps) plan.missing.add(String(type));
    (gaps.length > 0 ? plan.partial : plan.whole).push(record);
  }
  return plan;
}

/** A record that held only a non-extractable key is left out, so that the site makes a new key. */
function isWorthWriting({ value }: PSPRecord): boolean {
  return !(isTagged(value) && value[TAG] === "Unportable");
}

async function putStore(
  frame: Frame,
  plan: StorePlan,
  onRecords: (count: number) => void,
): Promise<Refusal[]> {
  const { name: store } = plan.store;
  const refusals: Refusal[] = [];
  let start = 0;
  const lane = async (): Promise<void> => {
    while (start < plan.whole.length) {
      const records = plan.whole.slice(start, start + RECORDS_PER_CALL);
      start += records.length;
      refusals.push(...(await frame.call("putRecords", { store, records })));
      onRecords(records.length);
    }
  };
  await Promise.all(Array.from({ length: CALLS_IN_FLIGHT }, lane));
  const records = plan.partial.filter(isWorthWriting);
  if (records.length > 0)
    refusals.push(...(await frame.call("putRecords", { store, records, ifAbsent: true })));
  return refusals;
}
