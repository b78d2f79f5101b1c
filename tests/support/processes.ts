import { readdirSync, readFileSync } from "node:fs";

/** The processes whose arguments name this text. Linux only. */
export function processesOf(text: string) {
  return readdirSync("/proc").filter((pid) => {
    try {
      return /^\d+$/.test(pid) && readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(text);
    } catch {
      return false;
    }
  });
}
