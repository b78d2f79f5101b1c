import type { Notice } from "../../base/report.js";
import type { BrowserInfo, Driver, NewTab } from "../../driver/driver.js";
import type { PageMethod } from "../../page/api.js";
import type { PSPSource, StorageKey } from "../../session/schema.js";
import { keyLabel, keyOf } from "../../session/storage-key.js";

// What every adapter adds to a protocol's driver.

interface Framework {
  /** The framework's object for this context. What PSP restored is remembered for as long as it lives. */
  owner: object;
  /** Where the specification has a word for the tool, its `type`; otherwise its `name`. */
  type?: PSPSource["type"];
  name?: string;
  notices?: Notice[];
}

const WRITES: PageMethod[] = [
  "writeWebStorage",
  "prepareDatabase",
  "writeCache",
  "writeFiles",
  "registerWorker",
];

const restored = new WeakMap<object, Map<string, StorageKey>>();

/** Names the framework as the source, and lists the origins that PSP wrote, which no framework saw load. */
export function asFramework(driver: Driver, framework: Framework): Driver {
  const written = restored.get(framework.owner) ?? new Map<string, StorageKey>();
  restored.set(framework.owner, written);
  return {
    ...onWrite(driver, (key) => written.set(keyLabel(key), keyOf(key))),
    async describe(): Promise<BrowserInfo> {
      const { source, product, notices } = await driver.describe();
      return {
        source: { ...source, type: framework.type ?? source.type },
        exactSource: framework.name,
        product,
        // The caller has chosen a context, so a notice about the others is not needed.
        notices: [...notices.filter(({ code }) => code !== "other_contexts"), ...(framework.notices ?? [])],
      };
    },
    async listStorageKeys() {
      const listing = await driver.listStorageKeys();
      return { ...listing, keys: [...listing.keys, ...written.values()] };
    },
  };
}

export function onWrite(driver: Driver, listener: (key: StorageKey) => unknown): Driver {
  return aroundStubCalls(driver, (method, call, key) => {
    if (WRITES.includes(method)) listener(key);
    return call();
  });
}

/** Passes each call into a stub page through `around`. */
export function aroundStubCalls(
  driver: Driver,
  around: (method: PageMethod, call: () => Promise<unknown>, key: StorageKey) => Promise<unknown>,
): Driver {
  return {
    ...driver,
    async openStubPage() {
      const page = await driver.openStubPage();
      return {
        close: () => page.close(),
        async visit(key) {
          const frame = await page.visit(key);
          if (!frame) return undefined;
          return {
            get received() {
              return frame.received;
            },
            call: (method, ...argument) =>
              around(method, () => frame.call(method, ...argument), key) as never,
          };
        },
      };
    },
  };
}

/** The first tab to be restored goes into the caller's own page, if `lend` finds that still blank. */
export function firstTabIn(driver: Driver, lend: () => Promise<NewTab | undefined>): Driver {
  let asked = false;
  return {
    ...driver,
    async openTab() {
      const first = !asked;
      asked = true;
      return (first && (await lend())) || driver.openTab();
    },
  };
}
