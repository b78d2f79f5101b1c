import { DirectoryStore } from "../../store/directory.js";
import { notFound } from "../../store/errors.js";
import type { Lease, LeaseOptions, SessionInfo, SessionStore, StoredSession } from "../../store/store.js";
import type { Host } from "../options.js";

/** The one place that decides which store the settings mean. */
export function openStore({ settings, store }: Host): SessionStore {
  return store ?? new DirectoryStore(settings);
}

export async function infoIn(store: SessionStore, reference: string): Promise<SessionInfo> {
  const info = await store.find(reference);
  if (!info) throw notFound(reference, await store.list());
  return info;
}

/** A session under its lease. `stored` follows this holder's own writes. */
export interface Held {
  readonly store: SessionStore;
  readonly lease: Lease;
  stored: StoredSession;
}

/** Takes the lease, reads the session, and releases the lease however `work` ends. */
export async function holding<T>(
  reference: string,
  options: LeaseOptions,
  host: Host,
  work: (held: Held) => Promise<T>,
): Promise<T> {
  const store = openStore(host);
  const lease = await store.acquire(reference, options);
  try {
    return await work({ store, lease, stored: await store.get(lease.name) });
  } finally {
    await lease.release();
  }
}
