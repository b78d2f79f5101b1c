import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** A private folder that is removed on disposal: `using dir = tempDir()`. */
export function tempDir() {
  const path = realpathSync(mkdtempSync(join(tmpdir(), "psp-test-")));
  return {
    path,
    file: (...names: string[]) => join(path, ...names),
    [Symbol.dispose]: () => rmSync(path, { recursive: true, force: true, maxRetries: 10 }),
  };
}
