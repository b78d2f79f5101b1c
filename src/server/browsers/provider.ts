import { PspError } from "../../base/errors.js";
import { parseBrowserUrl } from "../../driver/endpoint.js";
import { browserbaseProvider, type Provider, poolProvider } from "../../providers/pool.js";
import type { ServerContext } from "../context.js";

/** Undefined for local browsers. Bad settings are refused when the server starts. */
export async function providerFor({ options, settings }: ServerContext): Promise<Provider | undefined> {
  const { provider, urls } = options.browsers;
  if (provider === "local") return undefined;
  if (provider === "browserbase") return browserbaseProvider(settings.env);
  if (urls.length === 0)
    throw new PspError("bad_usage", "The cdp provider has no endpoint.", "Give one with --browser-url.");
  for (const url of urls) parseBrowserUrl(url);
  return poolProvider(urls);
}
