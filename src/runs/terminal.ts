import { spawnSync } from "node:child_process";
import { createInterface } from "node:readline";
import type { Announcer } from "../gateway/interaction.js";

/** Prints each call for the person. At a terminal, Enter confirms the one that has waited longest. */
export function announceAtTerminal(say: (line: string) => void, input?: NodeJS.ReadStream): Announcer {
  const waiting = new Set<() => void>();
  let lines: ReturnType<typeof createInterface> | undefined;
  return ({ message }, confirm, over) => {
    // The job wrote this text, and must not be able to forge a line or move the cursor.
    const text = message.replace(/\p{Cc}+/gu, " ");
    const canAsk = input?.isTTY && !isInBackground();
    say(`kind=host_browser_required ${text}${canAsk ? " (Press Enter here once that is done.)" : ""}`);
    if (!canAsk) return;
    waiting.add(confirm);
    const opened = performance.now();
    lines ??= createInterface({ input, terminal: false })
      .on("error", () => {})
      .on("line", () => {
        // An Enter that was pressed before the question arrives at once, and does not answer it.
        if (performance.now() - opened > 200) [...waiting][0]?.();
      });
    over.addEventListener("abort", () => {
      waiting.delete(confirm);
      if (waiting.size > 0) return;
      lines?.close();
      lines = undefined;
    });
  };
}

/** A shell stops a background process that reads its terminal, which would freeze every job on a bridge. */
function isInBackground(): boolean {
  if (process.platform === "win32") return false;
  const args = ["-o", "pgid=", "-o", "tpgid=", "-p", String(process.pid)];
  const [own, front] =
    spawnSync("ps", args, { encoding: "utf8", timeout: 5000 }).stdout?.match(/-?\d+/g) ?? [];
  return Number(front) > 0 && own !== front;
}
