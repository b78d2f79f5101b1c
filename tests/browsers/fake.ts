import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

/** A shell script that stands where a program would. */
export function fakeProgram(path: string, script = "") {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return path;
}
