import { type Agent, type IncomingMessage, request as plainRequest } from "node:http";
import { request as tlsRequest } from "node:https";
import type { LookupFunction } from "node:net";
import { readsBody } from "../contract/setup.js";
import { knownContext } from "../session/create.js";
import { emptyState } from "../session/state.js";
import { unlessAborted } from "../system/deadline.js";
import type { Answer } from "./answer.js";
import { acceptCookies, cookieHeader, isLocalName } from "./cookies.js";
import { mayFollow, redirectTarget } from "./redirects.js";
import type { ProbeContext, ProbeRunner } from "./runner.js";

const MAX_BODY_BYTES = 2 * 1024 * 1024;
const MAX_HEADER_BYTES = 256 * 1024;

/** Asks the site as a browser with this session's cookies would. */
export const httpProbe: ProbeRunner = async (probe, context) => {
  const agent = context.proxy ? await proxyAgent(context.proxy) : false;
  let url = new URL(probe.url);
  for (let hops = 0; ; hops++) {
    await context.beforeRequest();
    // Only time ends a request. Dropping one on Ctrl-C would lose the token that its answer carries.
    const timeout = AbortSignal.timeout(context.timeoutMs);
    let response: IncomingMessage;
    try {
      response = await unlessAborted(send(url, probe.method, context, agent, timeout), timeout);
    } catch (error) {
      const code = (error as NodeJS.ErrnoException).code ?? "no code";
      const why = timeout.aborted
        ? `gave no answer in ${context.timeoutMs} ms`
        : `could not be reached (${code})`;
      return { failure: `The site${agent ? " or the proxy" : ""} ${why}.` };
    }
    try {
      const status = response.statusCode ?? 0;
      const next = redirectTarget(status, fromWire(response.headers.location ?? ""), url);
      const body = readsBody(probe) && !next ? readBody(response) : undefined;
      await saveCookies(response, url, context);
      if (next && mayFollow(url, next, hops)) {
        url = next;
        continue;
      }
      const headers = Object.entries(response.headers).filter(([name]) => name !== "set-cookie");
      return {
        status,
        headers: Object.fromEntries(headers.map(([name, value]) => [name, fromWire(String(value))])),
        redirectedTo: next?.href ?? (hops > 0 ? url.href : undefined),
        ...(await body),
      };
    } finally {
      response.destroy();
    }
  }
};

function send(
  url: URL,
  method: string,
  context: ProbeContext,
  agent: Agent | false,
  signal: AbortSignal,
): Promise<IncomingMessage> {
  const session = context.session();
  const { userAgent, locale } = knownContext(session);
  const headers = Object.entries({
    "user-agent": userAgent ?? "psp",
    accept: "text/html,application/json,*/*;q=0.8",
    "accept-encoding": "identity",
    "accept-language": locale,
    "cache-control": "no-cache",
    cookie: cookieHeader(session.cookies, url),
  }).flatMap(([name, value]) => (value ? [[name, Buffer.from(value).toString("latin1")]] : []));
  const options = {
    method,
    agent,
    signal,
    headers: Object.fromEntries(headers),
    maxHeaderSize: MAX_HEADER_BYTES,
    ...(isLocalName(url.hostname) && { lookup: loopback }),
  };
  return new Promise((resolve, reject) => {
    (url.protocol === "https:" ? tlsRequest : plainRequest)(url, options, resolve).on("error", reject).end();
  });
}

/** Browsers resolve `*.localhost` themselves (RFC 6761), and the system may not. */
const loopback: LookupFunction = (_host, { all }, done) => {
  const addresses = [
    { address: "127.0.0.1", family: 4 },
    { address: "::1", family: 6 },
  ];
  done(null, all ? addresses : "127.0.0.1", 4);
};

async function proxyAgent(proxy: string): Promise<Agent> {
  const { ProxyAgent } = await import("proxy-agent");
  return new ProxyAgent({ getProxyForUrl: () => proxy });
}

/** Node reads header bytes as Latin-1, and browsers as UTF-8. */
function fromWire(text: string): string {
  return Buffer.from(text, "latin1").toString();
}

async function saveCookies({ headers }: IncomingMessage, url: URL, context: ProbeContext): Promise<void> {
  const lines = headers["set-cookie"]?.map(fromWire);
  if (!lines) return;
  const { cookies } = context.session();
  await context.save({
    base: { ...emptyState(), cookies },
    mine: { ...emptyState(), cookies: acceptCookies(cookies, lines, url) },
    coverage: { cookies: true, tabs: false, storage: [] },
  });
}

async function readBody(response: IncomingMessage): Promise<Pick<Answer, "body" | "truncated">> {
  if ((response.headers["content-encoding"] ?? "identity") !== "identity") return {};
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of response) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MAX_BODY_BYTES) break;
    }
  } catch {
    // The connection broke or time ran out. The judge is told that the body is not whole.
    size = Number.POSITIVE_INFINITY;
  }
  return { body: Buffer.concat(chunks).toString(), truncated: size > MAX_BODY_BYTES };
}
