import type { AppContext } from "../app/context.js";
import { openStore } from "../app/open-store.js";
import type { Lease, LeaseOptions, SessionStore, StoredSession } from "../store/store.js";

/** A session under its lease. `stored` follows this holder's own writes. */
export interface LeasedSession {
  readonly store: SessionStore;
  readonly lease: Lease;
  stored: StoredSession;
}

/** Takes the lease, reads the session, and releases the lease however `work` ends. */
export async function withLease<T>(
  reference: string,
  options: LeaseOptions,
  app: AppContext,
  work: (leased: LeasedSession) => Promise<T>,
): Promise<T> {
  const store = openStore(app);
  const lease = await store.acquire(reference, options);
  try {
    return await work({ store, lease, stored: await store.get(lease.name) });
  } finally {
    await lease.release();
  }
}
