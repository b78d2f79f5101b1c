import { rm } from "node:fs/promises";
import { join } from "node:path";
import { createSession } from "../src/session/create.js";
import { emptyState } from "../src/session/state.js";
import { DirectoryStore } from "../src/store/directory.js";
import { readSettings } from "../src/system/settings.js";

/** Saves `account-0` and so on, each logged in as `user-N`. */
export async function fillStore(env: Record<string, string>, count: number) {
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
