import { get as httpGet } from "node:http";
import { get as httpsGet } from "node:https";
import { badUsage, PspError } from "../base/errors.js";
import { cancelled } from "../system/deadline.js";
import { BrowserUnreachable, CONNECT_TIMEOUT_MS, type ConnectOptions, networkFailure } from "./socket.js";

const MAX_REPLY_BYTES = 65_536;
const FRONT_PAGE_MS = 5000;
const BIDI_PATH = "/session";
/** PSP_DEBUGGER_ADDRESS. Its secret moves to the path, since a host is sent to DNS and quoted in errors. */
const SECRET_HOST = /(?<=^|\/\/)([\da-f]{32})\.localhost:(\d+)/;

/** Takes a URL, `host:port`, or a bare port. */
export function parseBrowserUrl(address: string): URL {
  const text = address.trim().replace(/^\d+$/, "127.0.0.1:$&").replace(SECRET_HOST, "127.0.0.1:$2/$1");
  const full = text.includes("://") ? text : `http://${text}`;
  if (URL.canParse(full) && /^(http|ws)s?:/i.test(full)) {
    const url = Object.assign(new URL(full), { hash: "" });
    if (!url.pathname.startsWith("/devtools/page/")) return url;
    const fix = `Give the browser's own address, http://${url.host}.`;
    throw badUsage("That is the address of one tab, and not of its browser.", fix);
  }
  // The address is not quoted, since it may carry a token.
  throw badUsage(
    "The browser's address is not an http or ws URL.",
    "Give it as http://127.0.0.1:9222, or as the ws:// URL that the browser printed.",
  );
}

/** Whether a WebSocket URL is Firefox's, which speaks WebDriver BiDi, and not one for CDP. */
export function isBidiEndpoint({ pathname }: URL): boolean {
  return pathname === BIDI_PATH;
}

/** The browser's WebSocket URL, asked of `/json/version` unless `url` is already one. */
export async function discoverEndpoint(url: URL, options: ConnectOptions): Promise<URL> {
  if (url.protocol.startsWith("ws")) {
    // Firefox prints its address without the path. A CDP service may have no path either.
    const bare = url.protocol === "ws:" && url.pathname === "/" && !url.search;
    return (bare && (await firefoxEndpoint(url, options))) || url;
  }
  const question = new URL(url);
  question.pathname = `${url.pathname.replace(/\/(json(\/version)?\/?)?$/, "")}/json/version`;
  const { status, body } = await fetchText(question, options);
  const advertised = /"webSocketDebuggerUrl"\s*:\s*("[^"]+")/.exec(body)?.[1];
  if (status !== 200 || !advertised || !URL.canParse(JSON.parse(advertised))) {
    const firefox = status === 404 && (await firefoxEndpoint(url, options));
    if (firefox) return firefox;
    throw notAnEndpoint(url, status, body);
  }
  // Behind a tunnel or in a container, the browser does not know the address that reaches it.
  const { pathname, search } = new URL(JSON.parse(advertised));
  const endpoint = new URL(url);
  endpoint.protocol = url.protocol.replace("http", "ws");
  endpoint.pathname = pathname;
  endpoint.search = search || url.search;

  return endpoint;
}

function notAnEndpoint(url: URL, status: number | undefined, body: string): PspError {
  if (body.includes("Host header is specified")) {
    return new PspError(
      "browser_unreachable",
      `The browser at ${url.host} does not answer to that host name.`,
      "Give its IP address, or localhost: Chromium accepts no other name.",
    );
  }
  const { code, message, fix } = new BrowserUnreachable(url, {
    reason: `the server there is not a debugging endpoint (HTTP ${status} for /json/version)`,
  });
  // In consent mode, the browser shows this very address and then answers it with 404.
  const consent = status === 404 ? " For a browser in consent mode, use --browser NAME instead." : "";
  return new PspError(code, message, fix + consent);
}

/** Firefox has no `/json/version`. It is known by the front page of its built-in server. */
async function firefoxEndpoint(url: URL, options: ConnectOptions): Promise<URL | undefined> {
  const front = new URL("/", url.href.replace(/^ws/, "http"));
  const reply = await fetchText(front, { ...options, timeoutMs: FRONT_PAGE_MS }).catch(() => undefined);
  return reply?.body.includes("httpd.js") ? new URL(BIDI_PATH, url.href.replace(/^http/, "ws")) : undefined;
}

/** Not `fetch`, which refuses some ports and takes longer to load than the request does. */
function fetchText(url: URL, options: ConnectOptions): Promise<{ status?: number; body: string }> {
  const { headers, signal, timeoutMs = CONNECT_TIMEOUT_MS } = options;
  return new Promise((resolve, reject) => {
    const fail = (error: unknown): void =>
      reject(signal?.aborted ? cancelled() : new BrowserUnreachable(url, networkFailure(error)));
    const get = url.protocol === "https:" ? httpsGet : httpGet;
    const request = get(url, { headers, signal, agent: false }, (response) => {
      let body = "";
      response
        .setEncoding("utf8")
        .on("error", fail)
        .on("end", () => resolve({ status: response.statusCode, body }));
      response.on("data", (chunk: string) => {
        body += chunk;
        if (body.length <= MAX_REPLY_BYTES) return;
        resolve({ status: response.statusCode, body: "" });
        request.destroy();
      });
    });
    const timer = setTimeout(() => request.destroy(new Error("timed out")), timeoutMs);
    request.on("error", fail).on("close", () => clearTimeout(timer));
  });
}
