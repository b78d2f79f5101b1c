import { setTimeout as delay } from "node:timers/promises";
import { hasCode, messageOf, PspError } from "../base/errors.js";
import { isOutage } from "../store/remote/client.js";
import { followSession } from "../store/remote/follow.js";
import type { Keep, Sync, Synced } from "./sync.js";

const POLL_MS = 250;
const RETRY_MS = 1000;

export interface WatchOptions {
  signal: AbortSignal;
  /** For the first sync only. */
  keep?: Keep;
  /** Hears the first sync, and each later one that copied something. */
  onSynced(synced: Synced): void;
  onNotice(message: string): void;
}

/** Keeps both sides the same until the signal aborts. A conflict ends it, since only a person can settle that. */
export async function watchSync(
  sync: Sync,
  { signal, keep, onSynced, onNotice }: WatchOptions,
): Promise<void> {
  let version = await sync.local.version();
  const first = await sync.once(keep);
  onSynced(first);
  let stale = false;
  let lastProblem: string | undefined;
  const stop = followSession(sync.client, first.id, () => {
    stale = true;
  });
  try {
    for (let pause = POLL_MS; ; ) {
      await delay(pause, undefined, { signal }).catch(() => {});
      const now = await sync.local.version();
      if (signal.aborted) return;
      if (!stale && now === version) continue;
      [stale, version, pause] = [false, now, POLL_MS];
      try {
        // A login that was removed on purpose must not come straight back.
        if (!(await sync.local.read()))
          throw new PspError(
            "session_not_found",
            `${sync.local.label} was removed, so the watch has ended.`,
            "Sync again to fetch it.",
          );
        const synced = await sync.once();
        if (synced.action !== "unchanged") onSynced(synced);
        lastProblem = undefined;
      } catch (error) {
        // A file that is being written cannot be read yet, and will change again.
        const halfWritten = hasCode(
          error,
          "invalid_session",
          "unknown_format",
          "checksum_mismatch",
          "sealed_file_damaged",
        );
        const temporary = isOutage(error) || hasCode(error, "lease_held", "rate_limited");
        if (!temporary && !halfWritten) throw error;
        if (lastProblem !== messageOf(error)) onNotice(`${messageOf(error)} Still watching.`);
        lastProblem = messageOf(error);
        if (temporary) [stale, pause] = [true, RETRY_MS];
      }
    }
  } finally {
    stop();
  }
}
