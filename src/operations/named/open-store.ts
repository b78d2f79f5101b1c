import { DirectoryStore } from "../../store/directory.js";
import { notFound } from "../../store/errors.js";
import type { Lease, LeaseOptions, SessionInfo, SessionStore, StoredSession } from "../../store/store.js";
import type { Host } from "../options.js";

/** The one place that decides which store the settings mean. */
export function openStore(host: Host): SessionStore {
  return host.store ?? (host.settings.serverUrl ? serverStore(host) : new DirectoryStore(host.settings));
}

/** Its code is loaded at the first call, so that a command on the local store never pays for it. */
function serverStore({ settings, say }: Host): SessionStore {
  const open = async (): Promise<SessionStore> => {
    const [{ ServerClient }, { RemoteStore }] = await Promise.all([
      import("../../store/remote/client.js"),
      import("../../store/remote/store.js"),
    ]);
    return new RemoteStore(await ServerClient.open(settings, { onWarning: say }), settings);
  };
  let opened: Promise<SessionStore> | undefined;
  const store = (): Promise<SessionStore> => (opened ??= open());
  return {
    list: async () => (await store()).list(),
    find: async (...args) => (await store()).find(...args),
    get: async (...args) => (await store()).get(...args),
    save: async (...args) => (await store()).save(...args),
    retag: async (...args) => (await store()).retag(...args),
    history: async (...args) => (await store()).history(...args),
    remove: async (...args) => (await store()).remove(...args),
    acquire: async (...args) => (await store()).acquire(...args),
    breakLease: async (...args) => (await store()).breakLease(...args),
  };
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
