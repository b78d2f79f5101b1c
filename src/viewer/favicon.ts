import { type CdpSession, ignoreGone } from "../driver/cdp/session.js";

const MAX_BYTES = 128 * 1024;

/** By their first bytes, whatever the site calls them. In an `<img>`, an SVG runs and loads nothing. */
const KINDS: [type: string, start: RegExp][] = [
  ["png", /^89504e47/],
  ["x-icon", /^00000100/],
  ["gif", /^47494638/],
  ["jpeg", /^ffd8ff/],
  ["webp", /^52494646.{8}57454250/],
];

/** The icon as a data URL. The browser fetches it, so the viewer's machine never contacts the site. */
export async function loadFavicon(
  session: CdpSession,
  frameId: string,
  url: string,
): Promise<string | undefined> {
  const bytes = await bytesOf(session, frameId, url).catch(ignoreGone);
  if (!bytes || bytes.length > MAX_BYTES) return undefined;
  const start = bytes.toString("hex", 0, 12);
  const text = bytes.toString("utf8", 0, 1024);
  const svg = /<svg[\s>]/.test(text) && !/<html/i.test(text) ? "svg+xml" : undefined;
  const type = KINDS.find(([, pattern]) => pattern.test(start))?.[0] ?? svg;
  return type && `data:image/${type};base64,${bytes.toString("base64")}`;
}

async function bytesOf(session: CdpSession, frameId: string, url: string): Promise<Buffer | undefined> {
  // Node only decodes a data URL.
  if (url.startsWith("data:")) return Buffer.from(await (await fetch(url)).arrayBuffer());
  if (!/^https?:/.test(url)) return undefined;
  const options = { disableCache: false, includeCredentials: false };
  const { resource } = await session.send("Network.loadNetworkResource", { frameId, url, options });
  const handle = resource.stream;
  if (!handle) return undefined;
  try {
    const { data, base64Encoded } = await session.send("IO.read", { handle, size: MAX_BYTES + 1 });
    return Buffer.from(data, base64Encoded ? "base64" : "utf8");
  } finally {
    await session.send("IO.close", { handle });
  }
}
