import type { SessionInfo } from "./store.js";

/** What a search looks through: the name, tags, services and identities, in lower case. */
export function searchText({ record, health }: SessionInfo): string {
  const services = health.services.flatMap(({ service, site, identity = "" }) => [service, site, identity]);
  return [record.name, ...record.tags, ...services].join("\n").replaceAll("\0", "").toLowerCase();
}
