import type { Report } from "../base/report.js";
import type { Driver, KeyListing } from "../driver/driver.js";
import { cookieHost } from "../session/cookies.js";
import type { PSPCookie, StorageKey } from "../session/schema.js";
import type { Scope } from "../session/scope.js";
import { normalKey } from "../session/storage-key.js";

/** The storage keys in scope: as the browser lists them or, failing that, as its cookies suggest. */
export async function findKeys(
  driver: Driver,
  scope: Scope,
  report: Report,
): Promise<Pick<KeyListing, "keys" | "bucketKeys">> {
  const { keys, complete, bucketKeys } = await driver.listStorageKeys();
  if (complete) return { keys: keys.filter(scope.hasKey), bucketKeys };

  report.notices.push({
    code: "origins_incomplete",
    message:
      "This browser could not list all its origins, so one with no open tab and no cookie may be missing. Name the origins with --origin to be sure.",
  });
  return { keys: [...keys, ...(await driver.getCookies([])).flatMap(suggestedKey)].filter(scope.hasKey) };
}

function suggestedKey(cookie: PSPCookie): StorageKey[] {
  const { sourceScheme = "Unset", sourcePort = -1, partitionKey } = cookie;
  const scheme = sourceScheme === "NonSecure" ? "http" : "https";
  const origin = `${scheme}://${cookieHost(cookie)}${sourcePort > 0 ? `:${sourcePort}` : ""}`;
  // A partition is left to the other sources, since a browser may partition its cookies and nothing else.
  const key = partitionKey ? undefined : normalKey({ origin });
  return key ? [key] : [];
}
