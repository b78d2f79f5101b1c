import { fromBase64, toBase64 } from "../base/base64.js";
import type { PSPCache } from "../session/schema.js";
import type { Part, Refusal } from "./api.js";
import { failure, writeEach } from "./errors.js";

const WITHOUT_BODY = [204, 205, 304];

/** `reserve` takes that many bytes from the origin's size limit, and says whether they fit. */
export async function* readCaches(reserve: (bytes: number) => boolean): AsyncGenerator<Part> {
  for (const name of await caches.keys()) {
    const cache = await caches.open(name);
    yield { type: "cache", name };
    for (const request of await cache.keys()) {
      const response = await cache.match(request);
      if (!response) continue;
      const { origin, pathname } = new URL(request.url);
      const label = `${origin}${pathname} in cache ${JSON.stringify(name)}`;
      if (response.status === 0) {
        yield { type: "unportable", name: label, what: "opaque response" };
        continue;
      }
      const body = await response.blob();
      if (!reserve(body.size)) {
        yield { type: "tooLarge", kind: "cacheStorage", name: label };
        continue;
      }
      const { status, statusText, headers } = response;
      const base64 = toBase64(new Uint8Array(await body.arrayBuffer()));
      const entry = {
        request: { url: request.url, headers: [...request.headers] },
        response: { status, statusText, headers: [...headers], base64 },
      };
      yield { type: "cacheEntry", entry };
    }
  }
}

export async function writeCache({ name, entries }: PSPCache): Promise<Refusal[]> {
  if (!isSecureContext) throw failure("SecurityError");
  const cache = await caches.open(name);
  return writeEach(entries, async ({ request: { url, headers }, response: { base64, ...init } }) => {
    const request = new Request(url, { headers });
    await cache.put(
      request,
      new Response(WITHOUT_BODY.includes(init.status) ? null : fromBase64(base64), init),
    );
    if ((await cache.keys(request)).length === 0) throw failure("NotKeptError");
  });
}
