import type { HostedStore } from "../../store/hosted.js";
import type { Lease } from "../../store/store.js";

/**
 * The owner's store, in which every reference means the one session `id`. Operations look a session
 * up again by name, and by then the name may mean another, which was never shared with the caller.
 */
export function confinedStore(
  store: HostedStore,
  id: string,
  wrote: () => Promise<void> | undefined,
): HostedStore {
  const told = async <T>(write: Promise<T>): Promise<T> => {
    const result = await write;
    await wrote();
    return result;
  };
  const telling = (lease: Lease): Lease => ({
    name: lease.name,
    holder: lease.holder,
    lost: lease.lost,
    assertHeld: () => lease.assertHeld(),
    commit: (...args) => told(lease.commit(...args)),
    setHealth: (...args) => told(lease.setHealth(...args)),
    release: () => told(lease.release()),
  });
  const { leases } = store;
  return {
    list: async () => ({ sessions: [(await store.find(id)) ?? []].flat(), damaged: [] }),
    find: () => store.find(id),
    get: (_, options) => store.get(id, options),
    read: (_, options) => store.read(id, options),
    history: () => store.history(id),
    save: (name, draft, options) => told(store.save(name, draft, { ...options, ifId: id })),
    rename: (_, ...rest) => told(store.rename(id, ...rest)),
    retag: (_, change) => told(store.retag(id, change)),
    remove: (_, options) => told(store.remove(id, options)),
    acquire: async (_, options) => telling(await told(store.acquire(id, options))),
    breakLease: () => told(store.breakLease(id)),
    leases: {
      claim: (_, claim) => told(leases.claim(id, claim)),
      beat: (_, fence) => leases.beat(id, fence),
      commit: (_, ...rest) => told(leases.commit(id, ...rest)),
      setHealth: (_, ...rest) => told(leases.setHealth(id, ...rest)),
      release: (_, fence) => told(leases.release(id, fence)),
    },
  };
}
