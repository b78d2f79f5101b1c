import { mkdir, mkdtemp, readFile, rm, statfs } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buildCode, root } from "../../scripts/build/code.mjs";
import { buildUi } from "../../scripts/build/ui.mjs";

/** Hundreds of browser profiles come and go, which is faster in memory, where there is room and programs may run. */
async function fastestTemp() {
  const mounts = await readFile("/proc/mounts", "utf8").catch(() => "");
  if (!/ \/dev\/shm tmpfs rw(?!\S*noexec)/.test(mounts)) return tmpdir();
  const { bavail, bsize } = await statfs("/dev/shm");
  return bavail * bsize > 8e9 ? "/dev/shm" : tmpdir();
}

/** Each test run gets a fresh build of its own, so it never runs a stale or half-written one. */
export default async function setup() {
  await mkdir(join(root, ".cache"), { recursive: true });
  const out = await mkdtemp(join(root, ".cache", "build-"));
  const { env } = process;
  env.TEST_BUILD = out;
  env.TMPDIR = await fastestTemp();
  // Reading these triples the start of every Node process, and only npm needs them.
  env.TEST_NPM_CA_CERTS = env.NODE_EXTRA_CA_CERTS ?? "";
  delete env.NODE_EXTRA_CA_CERTS;
  await Promise.all([buildCode(out), buildUi(out)]);
  return () => rm(out, { recursive: true, force: true });
}
