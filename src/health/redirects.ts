import { registrableDomain } from "../session/site.js";
import { webOrigin } from "../session/storage-key.js";

const MAX_REDIRECTS = 8;
const REDIRECTS = [301, 302, 303, 307, 308];

export function redirectTarget(status: number, location: string | undefined, from: URL): URL | undefined {
  if (!REDIRECTS.includes(status) || !location || !URL.canParse(location, from.href)) return undefined;
  const target = new URL(location, from);
  return webOrigin(target.href) ? target : undefined;
}

/** An HTTP probe stays on its site, and on https. */
export function mayFollow(from: URL, to: URL, hops: number): boolean {
  const downgraded = from.protocol === "https:" && to.protocol !== "https:";
  const onSite = registrableDomain(from.hostname) === registrableDomain(to.hostname);
  return hops < MAX_REDIRECTS && onSite && !downgraded;
}
