import { copyFileSync } from "node:fs";
import { expect, test } from "vitest";
import { runChild } from "../../src/system/child.js";
import { useLightBrowsers } from "../support/light-browser.js";
import { sized } from "../support/size.js";
import { inBrowser, inStateFile, startWorld } from "./support.js";

useLightBrowsers();

const [WORKERS, ROUNDS] = sized({ short: [4, 1], full: [8, 5] });
const together = <T>(start: () => Promise<T>) => Promise.all(Array.from({ length: WORKERS }, start));

const IN_BROWSER = inBrowser('if (!(await page.goto(site + "/work")).ok()) process.exitCode = 9');
const IN_FILE = inStateFile('if (!(await api.get(site + "/work")).ok()) process.exitCode = 9');

test.each([
  ["a browser", [], IN_BROWSER],
  ["a state file", ["--state-file"], IN_FILE],
])(
  `${WORKERS} runs at once, in ${ROUNDS} round(s), keep a single-use token alive in %s`,
  { timeout: 900_000 },
  async (_mode, flags, job) => {
    using world = await startWorld({ rotate: true });
    await world.store("ada");
    for (let round = 0; round < ROUNDS; round++) {
      for (const { status, all } of await together(() => world.psp(["run", "ada", ...flags, "--", ...job]))) {
        expect(status, all).toBe(0);
        expect(all).not.toContain(world.site.marker);
      }
    }
    expect(world.site.served.filter(({ path }) => path === "/work")).toHaveLength(WORKERS * ROUNDS);
    expect(await world.whoIs("ada")).toBe("ada");
    // The file's format has no word for this, and it must survive all the same.
    expect((await world.stored("ada")).session.cookies[0].sameSiteUnspecified).toBe(true);
  },
);

test("the same jobs, each with a copy of the file, kill the login", async () => {
  using world = await startWorld({ rotate: true });
  await world.store("ada");
  const exported = await world.psp(["export", "ada"]);
  const file = world.dir.file("state.json");
  await world.psp(["convert", "--to", "playwright", "--input", "-", "--output", file], {
    input: exported.stdout,
  });
  let copies = 0;
  const statuses = await together(async () => {
    const copy = `${file}.${copies++}`;
    copyFileSync(file, copy);
    const env = { ...process.env, ...world.env, PSP_STORAGE_STATE: copy };
    return runChild(IN_FILE[0], IN_FILE.slice(1), { env });
  });
  expect(statuses.toSorted()).toEqual([0, ...Array(WORKERS - 1).fill(9)]);
  expect(world.site.logins[0].dead).toBe(true);
});
