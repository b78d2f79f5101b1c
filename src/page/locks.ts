/** Whether this page holds a Web Lock. Auth clients hold one from sending a token until they have stored the next. */
export async function holdsLock(): Promise<boolean> {
  if (!("locks" in navigator)) return false;
  // A page learns its own id only from a lock that it holds.
  const name = `psp ${Math.random()}`;
  const { held = [] } = await navigator.locks.request(name, () => navigator.locks.query());
  const self = held.find((lock) => lock.name === name)?.clientId;
  return held.some((lock) => lock.clientId === self && lock.name !== name);
}
