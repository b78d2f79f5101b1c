import { readdirSync, readFileSync } from "node:fs";

/** The processes whose arguments name this text. Linux only. */
export function processesOf(text: string, pids = readdirSync("/proc")) {
  return pids.filter((pid) => {
    try {
      return /^\d+$/.test(pid) && readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(text);
    } catch {
      return false;
    }
  });
}

/** Collects such processes until it is stopped. Each is read only while it is young, and may yet start another program. */
export function watchProcessesOf(text: string) {
  const found = new Set<string>();
  let ages = new Map<string, number>();
  const timer = setInterval(() => {
    ages = new Map(readdirSync("/proc").map((pid) => [pid, (ages.get(pid) ?? 0) + 1]));
    const young = [...ages].flatMap(([pid, age]) => (age <= 20 ? pid : []));
    for (const pid of processesOf(text, young)) found.add(pid);
  }, 50);
  return { found, stop: () => clearInterval(timer) };
}
