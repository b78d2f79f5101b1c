import { isRecord } from "../base/json.js";
import type { Report } from "../base/report.js";
import { addLoss, addNotice, fieldsOf } from "./loose.js";
import type { PSPStorageEntry } from "./schema.js";
import { emptyArea, emptyState, type State, type StorageArea } from "./state.js";
import { webOrigin } from "./storage-key.js";

export type WebStorage = "localStorage" | "sessionStorage";

/** Gathers the state of another tool's file, which may name an origin loosely or twice. */
export class StateBuilder {
  readonly state: State = emptyState();
  readonly #areas = new Map<string, StorageArea>();

  constructor(readonly report: Report) {}

  /** The origin that a URL or host name stands for. Anything else is reported as the loss of `what`. */
  origin(given: unknown, what: string): string | undefined {
    const text = typeof given === "string" ? given.trim().replace(/^\./, "") : "";
    // A caret is how Chrome writes a partition into a storage key.
    const exact = text.includes("^") ? undefined : webOrigin(text);
    if (exact) return exact;
    const local = /^((.+\.)?localhost|127\.0\.0\.1)(:\d+)?$/.test(text);
    const isHost = local || /^[\w-]+(\.[\w-]+)+(:\d+)?$/.test(text);
    const assumed = isHost ? webOrigin(`${local ? "http" : "https"}://${text}`) : undefined;
    if (assumed)
      addNotice(this.report, "value_assumed", `The storage of the host ${text} is taken to be ${assumed}'s.`);
    else {
      const subject = text ? `${what} of ${JSON.stringify(text.replace(/[?#].*/s, "").slice(0, 80))}` : what;
      addLoss(this.report, "origin_unsupported", subject, "The source names no http or https origin for it.");
    }
    return assumed;
  }

  area(origin: string): StorageArea {
    let area = this.#areas.get(origin);
    if (!area) {
      area = emptyArea({ origin });
      this.#areas.set(origin, area);
      this.state.areas.push(area);
    }
    return area;
  }

  /** `items` is a map, or a list of pairs or of `{ name, value }` or `{ key, value }`. */
  addEntries(kind: WebStorage, place: unknown, items: unknown): void {
    const pairs = pairsOf(items);
    if (pairs.length === 0) return;
    const origin = this.origin(place, kind);
    if (!origin) return;
    const holder = kind === "localStorage" ? this.area(origin).localStorage : this.#tabEntries(origin);
    const entries = new Map(holder.map((entry) => [entry.key, entry]));
    pairs.forEach(([key, given], index) => {
      if ((typeof key !== "string" && typeof key !== "number") || given === undefined) {
        addLoss(
          this.report,
          "record_invalid",
          `${kind} entry ${index + 1} of ${origin}`,
          "It lacks a key or a value.",
        );
        return;
      }
      const subject = `${kind} ${JSON.stringify(key)} of ${origin}`;
      if (typeof given !== "string") {
        addNotice(
          this.report,
          "value_assumed",
          "Storage values that were not text were written as JSON text.",
        );
      }
      const value = typeof given === "string" ? given : JSON.stringify(given);
      if ((entries.get(String(key))?.value ?? value) !== value) {
        addLoss(
          this.report,
          "record_invalid",
          subject,
          "It is listed again with another value; the last is kept.",
        );
      }
      entries.set(String(key), { key: String(key), value });
    });
    holder.length = 0;
    for (const entry of entries.values()) holder.push(entry);
  }

  /** Storage as a map or list by origin, or as the flat entries of the page at `url`. */
  addStorage(kind: WebStorage, storage: unknown, url?: unknown): void {
    const groups = Array.isArray(storage)
      ? storage.map(fieldsOf).map((field) => {
          const items = field(kind.toLowerCase(), "data", "entries", "items", "value");
          return [field("origin", "domain", "securityorigin"), items];
        })
      : pairsOf(storage);
    const places = groups.map(([place]) => (typeof place === "string" ? place : ""));
    const isHost = (place: string): boolean => /[.:]|^localhost$/.test(place);
    // One group with an odd name, such as "null", must not turn the others into one page's entries.
    const grouped =
      groups.every(([, items]) => typeof items === "object" || items === undefined) &&
      (places.every(isHost) || places.some(url === undefined ? isHost : webOrigin));
    if (!grouped) this.addEntries(kind, url, storage);
    else for (const [place, items] of groups) this.addEntries(kind, place, items);
  }

  /** Remembers the page that the source had open. */
  addPage(url: unknown): void {
    const origin = typeof url === "string" ? webOrigin(url) : undefined;
    if (typeof url !== "string" || !origin) return;
    const tab = this.state.tabs.find((open) => open.url === origin);
    if (tab) tab.url = url;
    else this.state.tabs.push({ url, sessionStorage: [] });
  }

  #tabEntries(origin: string): PSPStorageEntry[] {
    const known = this.state.tabs.find((tab) => tab.url === origin)?.sessionStorage[0];
    if (known) return known.entries;
    const entries: PSPStorageEntry[] = [];
    this.state.tabs.push({ url: origin, sessionStorage: [{ origin, entries }] });
    return entries;
  }
}

function pairsOf(items: unknown): unknown[][] {
  if (items === undefined || items === null || items === "") return [];
  if (items instanceof Map) return [...items];
  if (!Array.isArray(items)) return isRecord(items) ? Object.entries(items) : [[]];
  return items.map((item) => {
    if (Array.isArray(item)) return item;
    const field = fieldsOf(item);
    return [field("name", "key"), field("value")];
  });
}
