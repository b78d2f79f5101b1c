import type { Driver, StubPage } from "../driver/driver.js";
import type { Frame } from "../driver/frame.js";
import type { StorageKey } from "../session/schema.js";
import { causeOf } from "./failures.js";

// While one page waits for the browser to start a process, the other works.
const PAGES = 2;
const KEYS_PER_PAGE = 3;

interface KeyVisitor<Key> {
  work(frame: Frame, key: Key): Promise<void>;
  /** `cause` is undefined when the browser does not keep that partition apart. */
  failed(key: Key, cause: string | undefined): void;
  progress?(done: number): void;
}

/** Runs the visitor in a stub (an empty page that PSP serves) for each key. One key's failure does not stop the others. */
export async function eachKey<Key extends StorageKey>(
  driver: Driver,
  keys: Key[],
  visitor: KeyVisitor<Key>,
): Promise<void> {
  const queue = keys.values();
  let done = 0;
  const lane = async (): Promise<void> => {
    let page: StubPage | undefined;
    try {
      for (const key of queue) {
        visitor.progress?.(done);
        page ??= await driver.openStubPage();
        try {
          const frame = await page.visit(key);
          if (frame) await visitor.work(frame, key);
          else visitor.failed(key, undefined);
        } catch (error) {
          visitor.failed(key, causeOf(error));
          // The page may have crashed or hung, so the next key gets a new one.
          await page.close();
          page = undefined;
        }
        done += 1;
      }
    } finally {
      await page?.close();
    }
  };
  await Promise.all(Array.from({ length: Math.min(PAGES, Math.ceil(keys.length / KEYS_PER_PAGE)) }, lane));
}
