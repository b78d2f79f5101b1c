import type { Report } from "../base/report.js";
import { type Frame, PageError } from "../driver/frame.js";
import type { Refusal, WebStorageName } from "../page/api.js";
import { withoutQuery } from "../session/items.js";
import type { PSPStorageEntry, StorageKey } from "../session/schema.js";
import type { StorageArea } from "../session/state.js";
import { keyLabel } from "../session/storage-key.js";
import { explainPageError } from "./failures.js";
import { writeDatabase } from "./write-database.js";

/** Writes all of an area but its service workers. What the area does not name is left alone. */
export async function writeArea(
  frame: Frame,
  area: StorageArea,
  report: Report,
  onRecords: (count: number) => void,
): Promise<void> {
  const of = ` of ${keyLabel(area)}`;
  const attempt = (subject: string, work: () => Promise<void>): Promise<void> =>
    work().catch((error: unknown) => {
      if (!(error instanceof PageError)) throw error;
      lose(report, subject + of, error.errorName);
    });

  await attempt("localStorage", () => writeEntries(frame, "localStorage", area, area.localStorage, report));
  for (const database of area.indexedDB) {
    await attempt(`IndexedDB ${database.name}`, () =>
      writeDatabase(frame, area, database, report, onRecords),
    );
  }
  for (const { name, entries } of area.cacheStorage) {
    const cache = `cache ${JSON.stringify(name)}`;
    await attempt(cache, async () => {
      const refusals = await frame.call("writeCache", { name, entries });
      const written = accepted(
        entries,
        refusals,
        report,
        ({ request }) => `${withoutQuery(request.url)} in ${cache}${of}`,
      );
      report.moved.cacheEntries += written.length;
    });
  }
  if (area.opfs.length === 0) return;
  await attempt("the files", async () => {
    const refusals = await frame.call("writeFiles", area.opfs);
    const written = accepted(area.opfs, refusals, report, ({ path }) => `file ${JSON.stringify(path)}${of}`);
    report.moved.files += written.filter(({ type }) => type === "file").length;
  });
}

export async function writeEntries(
  frame: Frame,
  name: WebStorageName,
  key: StorageKey,
  all: PSPStorageEntry[],
  report: Report,
): Promise<void> {
  const label = (entry: PSPStorageEntry): string =>
    `${name} ${JSON.stringify(entry.key)} of ${keyLabel(key)}`;
  for (const entry of all.filter(({ truncated }) => truncated)) {
    report.losses.push({
      code: "entry_truncated",
      subject: label(entry),
      reason: "The file holds only part of its value.",
    });
  }
  const entries = all.filter(({ truncated }) => !truncated);
  if (entries.length === 0) return;
  const refusals = await frame.call("writeWebStorage", { name, entries });
  report.moved[name] += accepted(entries, refusals, report, label).length;
}

/** Reports the refused items and returns the others. */
function accepted<T>(items: T[], refusals: Refusal[], report: Report, label: (item: T) => string): T[] {
  for (const { index, error } of refusals) lose(report, label(items[index] as T), error);
  const refused = new Set(refusals.map(({ index }) => index));
  return items.filter((_, index) => !refused.has(index));
}

function lose(report: Report, subject: string, errorName: string): void {
  report.losses.push({
    code: "storage_not_written",
    subject,
    reason: `Not written: ${explainPageError(errorName)}`,
  });
}
