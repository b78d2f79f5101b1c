import { rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { healthSchema } from "../contract/manifest.js";
import type { Holder } from "../contract/record.js";
import { cancelled } from "../system/deadline.js";
import { writeNew } from "./disk.js";
import {
  type Change,
  changeEntry,
  type Head,
  infoOf,
  liveHolder,
  readEntry,
  type Snapshot,
} from "./entry.js";
import { changedMeanwhile, leaseHeld, leaseLost } from "./errors.js";
import { startHeartbeat } from "./heartbeat.js";
import { thisOwner } from "./owner.js";
import { addRevision } from "./revisions.js";
import type { Lease, LeaseOptions } from "./store.js";
import { logUse } from "./usage.js";

const LAPSE_MS = 30_000;
const POLL_MS = 50;

export async function acquireLease(
  folder: string,
  name: string,
  key: Buffer,
  { purpose, waitMs = 0, lapseMs = LAPSE_MS, signal, onWait }: LeaseOptions,
): Promise<Lease> {
  const deadline = performance.now() + waitMs;
  let announced: number | undefined;
  for (;;) {
    if (signal?.aborted) throw cancelled();
    let rival = undefined as Holder | undefined;
    const { lease } = await changeEntry(folder, async ({ head, number, newFile }) => {
      if (!head) throw changedMeanwhile(name);
      rival = liveHolder(folder, head);
      if (rival) return head;
      const file = newFile("beat");
      await writeNew(join(folder, file), "");
      const since = new Date().toISOString();
      const holder = { owner: thisOwner(), purpose, since, fence: number + 1, lapseMs };
      return { ...head, lease: { holder, file } };
    });
    if (rival) {
      if (performance.now() >= deadline) throw leaseHeld(name, rival);
      if (announced !== rival.fence) onWait?.(rival);
      announced = rival.fence;
      await delay(POLL_MS * (0.5 + Math.random()));
    } else if (lease) {
      await logUse(folder, `lease for ${purpose}`);
      return heldLease(folder, name, key, lease);
    }
  }
}

function heldLease(folder: string, name: string, key: Buffer, mine: NonNullable<Head["lease"]>): Lease {
  const lost = new AbortController();
  const stop = startHeartbeat(join(folder, mine.file), mine.holder.lapseMs, () => lost.abort());
  let released = false;

  const fenced = ({ head }: Snapshot, ifRevision?: number): Head => {
    if (released || !head || liveHolder(folder, head)?.fence !== mine.holder.fence) {
      lost.abort();
      throw leaseLost(name);
    }
    if (ifRevision !== undefined && head.record.revision !== ifRevision) throw changedMeanwhile(name);
    return head;
  };

  return {
    name,
    holder: mine.holder,
    lost: lost.signal,
    async assertHeld() {
      fenced(readEntry(folder));
    },
    async commit(draft, ifRevision) {
      const write = (current: Change): Promise<Head> =>
        addRevision(folder, current, fenced(current, ifRevision).record, draft, key);
      return infoOf(folder, await changeEntry(folder, write));
    },
    async setHealth(health, ifRevision) {
      const write = (current: Change): Head => ({
        ...fenced(current, ifRevision),
        health: healthSchema.parse(health),
      });
      return infoOf(folder, await changeEntry(folder, write));
    },
    async release() {
      released = true;
      await stop();
      // Without its heartbeat file a lease is over. That needs no room on the disk, and is no one else's file.
      await rm(join(folder, mine.file), { force: true });
    },
  };
}
