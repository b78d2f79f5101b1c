import { execFile } from "node:child_process";
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { buildCode, root } from "../scripts/build/code.mjs";
import { createSession } from "../src/session/create.js";
import { emptyState } from "../src/session/state.js";
import { DirectoryStore } from "../src/store/directory.js";
import { readSettings } from "../src/system/settings.js";
import { interleave, timed } from "./measure.js";

const ROUNDS = 9;
const MOST = 3;

/** `psp list` as a whole process, over 10 sessions and over 1,000. */
export async function benchList(): Promise<void> {
  await mkdir(join(root, ".cache"), { recursive: true });
  const build = await mkdtemp(join(root, ".cache", "bench-list-"));
  const homes = await mkdtemp(join(tmpdir(), "psp-bench-"));
  try {
    await buildCode(build);
    const lister = async (count: number) => {
      const env = { PSP_HOME: join(homes, String(count)) };
      await fill(env, count);
      return async () => {
        const run = () =>
          promisify(execFile)(process.execPath, [join(build, "cli/main.js"), "list"], { env });
        const [seconds, { stdout }] = await timed(run);
        const rows = stdout.match(/^account-(\d+) +app\.localhost +user-\1 +logged in/gm) ?? [];
        if (new Set(rows).size !== count)
          throw new Error(`psp list showed ${rows.length} of ${count} sessions.`);
        return seconds;
      };
    };
    const { few, many } = await interleave(ROUNDS, { few: await lister(10), many: await lister(1000) });
    const figures = `10 sessions ${few.toFixed(2)} s, 1,000 sessions ${many.toFixed(2)} s`;
    console.log(`psp list, with no key: ${figures}, ${(many / few).toFixed(1)}x (at most ${MOST}x)`);
    if (many / few > MOST) process.exitCode = 1;
  } finally {
    for (const folder of [build, homes]) await rm(folder, { recursive: true, force: true });
  }
}

async function fill(env: Record<string, string>, count: number) {
  const settings = readSettings(env);
  const store = new DirectoryStore(settings);
  const [site, at, status] = ["app.localhost", new Date().toISOString(), "authenticated" as const];
  const evidence = { kind: "probe" as const, at, detail: "The site answered 200.", url: `http://${site}` };
  const plain = { domain: site, path: "/", httpOnly: true, secure: true, sameSite: "Lax" as const };
  const cookies = Array.from({ length: 20 }, (_, n) => ({ ...plain, name: `c${n}`, value: "v".repeat(200) }));
  const source = { type: "manual", captureMethod: "manual" } as const;
  const session = createSession({ ...emptyState(), cookies }, { name: "bench", source });
  let next = 0;
  const writer = async () => {
    for (let index = next++; index < count; index = next++) {
      const services = [
        { service: site, site, status, identity: `user-${index}`, scopes: ["read"], evidence },
      ];
      const draft = {
        session,
        setup: { probes: [] },
        health: { status, checkedAt: at, services },
        reason: "bench",
      };
      await store.save(`account-${index}`, draft, { tags: ["bench"] });
    }
  };
  await Promise.all(Array.from({ length: 8 }, writer));
  // With the key gone, a listing that decrypted anything would fail.
  await rm(join(settings.pspHome, "key"));
}
