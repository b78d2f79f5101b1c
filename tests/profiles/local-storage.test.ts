import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { readLocalStorage } from "../../src/browsers/profiles/chromium-local-storage.js";
import { capture } from "../../src/index.js";
import { startBrowser, visit } from "../support/browser.js";
import { tempDir } from "../support/temp.js";
import { waitFor } from "../support/wait.js";
import { filesUnder, installed, startCookieSite } from "./support.js";

/** Text that compresses, but not to nothing. Odd numbers need two bytes a character. */
const text = (n: number) =>
  `${createHash("sha256").update(`${n}`).digest("hex")}${n % 2 ? "ü€" : "ü"}`.repeat(1 + (n % 40));

test("localStorage read from compacted files is what the site last left there", async () => {
  using data = tempDir();
  await using site = await startCookieSite();
  const origins = ["a", "b", "c"].map((name) => site.origin(`${name}.localhost`));
  const expected = new Map<string, string>();
  // Each round is a run of the browser. The first overflows the log into compressed tables.
  for (const round of [0, 1]) {
    const changes = Array.from({ length: round ? 200 : 600 }, (_, n): [string, string | null] => [
      `key${n}`,
      round && n % 3 === 0 ? null : text(n + round),
    ]);
    for (const [key, value] of changes) value === null ? expected.delete(key) : expected.set(key, value);
    await using browser = await startBrowser({ userDataDir: data.path });
    for (const origin of origins) {
      await visit(browser.person, origin, async (tab) => {
        await tab.evaluate((all) => {
          for (const [key, value] of all)
            value === null ? localStorage.removeItem(key) : localStorage.setItem(key, value);
        }, changes);
        // Writes are still on their way when the script ends, and closing the tab could drop them.
        await tab.goto(site.origin("elsewhere.localhost"));
      });
      // A browser that quits does not always finish a large write.
      await waitFor(
        "the writes to reach the disk",
        () => readLocalStorage(data.file("Default")).get(origin)?.length === expected.size,
      );
    }
  }
  const folder = data.file("Default/Local Storage/leveldb");
  const table = filesUnder(folder).find((name) => name.endsWith(".ldb"));
  expect(table).toBeDefined();

  const session = await capture({ browser: installed.name, profile: data.path });
  expect(session.origins.map(({ origin }) => origin)).toEqual(origins);
  for (const { localStorage } of session.origins)
    expect(new Map(localStorage.map(({ key, value }) => [key, value]))).toEqual(expected);
  // Only one origin was visited, as a check on the files.
  expect(session.extensions?.coverage?.storage.map(({ kinds }) => kinds.length).sort()).toEqual([1, 1, 5]);

  const bytes = readFileSync(`${folder}/${table}`);
  bytes[20] ^= 1;
  writeFileSync(`${folder}/${table}`, bytes);
  expect(() => readLocalStorage(data.file("Default"))).toThrow("checksum");
});
