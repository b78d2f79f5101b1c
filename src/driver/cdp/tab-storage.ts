import type { Protocol } from "devtools-protocol";
import type { PSPTab, StorageKey } from "../../session/schema.js";
import { keyLabel, keyOf } from "../../session/storage-key.js";
import { type CdpSession, ignoreGone } from "./session.js";
import { parseStorageKey } from "./storage-key.js";

type Parts = PSPTab["sessionStorage"];
type StorageId = Protocol.DOMStorage.StorageId;

interface Area {
  key: StorageKey;
  /** A removed item is remembered as undefined, so that a late reading cannot bring it back. */
  items: Map<string, string | undefined>;
  cleared?: boolean;
  /** Where the page itself can be reached. */
  live?: { session: CdpSession; storageId: StorageId };
}

/** A copy of one tab's sessionStorage that follows every write, and so outlasts the tab. */
export class TabStorage {
  readonly #areas = new Map<string, Area>();

  constructor(parts: Parts = []) {
    this.adopt(parts);
  }

  /** Takes these items into the copy alone. */
  adopt(parts: Parts): void {
    for (const part of parts)
      for (const { key, value } of part.entries) this.#area(part).items.set(key, value);
  }

  parts(): Parts {
    return [...this.#areas.values()].flatMap(({ key, items }) => {
      const entries = [...items].flatMap(([name, value]) =>
        value === undefined ? [] : { key: name, value },
      );
      return entries.length > 0 ? { ...key, entries } : [];
    });
  }

  /** Follows a page, or a frame of it that has a process of its own. */
  async follow(session: CdpSession): Promise<void> {
    const area = (storageId: StorageId): Area | undefined => this.#liveArea(session, storageId);
    for (const event of ["DOMStorage.domStorageItemAdded", "DOMStorage.domStorageItemUpdated"] as const)
      session.on(event, ({ storageId, key, newValue }) => area(storageId)?.items.set(key, newValue));
    session.on("DOMStorage.domStorageItemRemoved", ({ storageId, key }) =>
      area(storageId)?.items.set(key, undefined),
    );
    session.on("DOMStorage.domStorageItemsCleared", ({ storageId }) =>
      Object.assign(area(storageId) ?? {}, { items: new Map(), cleared: true }),
    );
    await session.send("DOMStorage.enable");
  }

  /** Adds what a frame held before any write: a tab starts with a copy of its opener's items. */
  async catchUp(session: CdpSession, storageKey: string): Promise<void> {
    const storageId = { storageKey, isLocalStorage: false };
    const { entries } = await session.send("DOMStorage.getDOMStorageItems", { storageId });
    const area = this.#liveArea(session, storageId);
    for (const [key = "", value] of entries)
      if (area && !area.cleared && !area.items.has(key)) area.items.set(key, value);
  }

  /** Makes here, and in the tab if it is still there, the changes that led from `before` to `after`. */
  async apply(before: Parts, after: Parts): Promise<void> {
    const [old, now] = [new TabStorage(before), new TabStorage(after)];
    for (const part of [...before, ...after]) {
      const { items, live } = this.#area(part);
      for (const { key } of part.entries) {
        const value = now.#area(part).items.get(key);
        if (value === old.#area(part).items.get(key) || value === items.get(key)) continue;
        items.set(key, value);
        if (!live) continue;
        const { session, storageId } = live;
        await (value === undefined
          ? session.send("DOMStorage.removeDOMStorageItem", { storageId, key })
          : session.send("DOMStorage.setDOMStorageItem", { storageId, key, value })
        ).catch(ignoreGone);
      }
    }
  }

  #liveArea(session: CdpSession, storageId: StorageId): Area | undefined {
    const key = storageId.isLocalStorage ? undefined : parseStorageKey(storageId.storageKey ?? "");
    return key && Object.assign(this.#area(key), { live: { session, storageId } });
  }

  #area(key: StorageKey): Area {
    const area = this.#areas.get(keyLabel(key)) ?? { key: keyOf(key), items: new Map() };
    this.#areas.set(keyLabel(key), area);
    return area;
  }
}
