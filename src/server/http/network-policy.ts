import type { IncomingMessage } from "node:http";
import { isIP } from "node:net";
import { hostname } from "node:os";
import proxyAddr from "proxy-addr";
import { badUsage, PspError } from "../../base/errors.js";
import { hostnameOf, isOwnHost, isOwnOrigin } from "../../http/guards.js";
import { isLoopback } from "../../session/site.js";
import type { ServerOptions } from "../options.js";

export const hostForUrl = (host: string): string => (isIP(host) === 6 ? `[${host}]` : host);

/** The host names that the server accepts, the pages that may call it, and the proxies that it trusts. */
export class NetworkPolicy {
  readonly exposed: boolean;
  readonly #hostnames: string[];
  readonly #publicOrigin: string | undefined;
  readonly #otherOrigins: string[];
  readonly #isProxy: (address: string, hop: number) => boolean;

  constructor(private readonly options: ServerOptions) {
    const { host, publicUrl, allowHosts, allowOrigins, trustProxy } = options;
    const listensWidely = !isLoopback(hostForUrl(host));
    this.exposed = listensWidely || publicUrl !== undefined || trustProxy.length + allowHosts.length > 0;
    this.#publicOrigin = publicUrl === undefined ? undefined : originIn(publicUrl, "--public-url");
    this.#otherOrigins = allowOrigins.map((url) => originIn(url, "--allow-origin"));
    this.#hostnames = [
      ...allowHosts.map(hostIn),
      ...(this.#publicOrigin ? [new URL(this.#publicOrigin).hostname] : []),
      ...(listensWidely ? [host.toLowerCase(), hostname().toLowerCase()] : []),
    ];
    this.#isProxy = proxyAddr.compile(trustProxy.flatMap(rangesIn));
  }

  /** Throws `forbidden` for a foreign Host or Origin. No message quotes a header. */
  checkHostAndOrigin(request: IncomingMessage, kind: "request" | "upgrade"): void {
    const { headers } = request;
    // DNS rebinding needs a host name, so a bare IP address is safe to accept.
    const known =
      isOwnHost(headers, { hostnames: this.#hostnames }) ||
      (this.exposed && isIP(hostnameOf(headers)?.replace(/^\[|\]$/g, "") ?? "") > 0);
    if (!known) {
      const fix = "Its operator can add the name with --allow-host or --public-url.";
      throw new PspError("forbidden", "This server does not go by that host name.", fix);
    }
    if (this.isOwnPage(request) || (kind === "upgrade" && this.#otherOrigins.includes(headers.origin ?? "")))
      return;
    const fix = "Call it from a program. Its operator can let a site open WebSockets with --allow-origin.";
    throw new PspError("forbidden", "Pages of other sites may not call this server.", fix);
  }

  /** True too for a program, which sends no Origin. */
  isOwnPage({ headers }: IncomingMessage): boolean {
    return isOwnOrigin(headers, { origins: this.#publicOrigin ? [this.#publicOrigin] : [] });
  }

  origin(request: IncomingMessage): string {
    if (this.#publicOrigin) return this.#publicOrigin;
    const { host, "x-forwarded-proto": scheme } = request.headers;
    const secure =
      this.options.tls || (scheme === "https" && this.#isProxy(request.socket.remoteAddress ?? "", 0));
    return `${secure ? "https" : "http"}://${host}`;
  }

  /** The client's address: the nearest hop that is not a trusted proxy. A client can forge the hops before it. */
  address(request: IncomingMessage): string | undefined {
    return proxyAddr.all(request, this.#isProxy).findLast((hop) => isIP(hop));
  }
}

function rangesIn(text: string): string[] {
  const [, address = "", bits] = /^([^/]*)(?:\/(\d+))?$/.exec(text) ?? [];
  const family = isIP(address);
  if (!family || Number(bits) > (family === 4 ? 32 : 128)) {
    const message = `--trust-proxy cannot take ${JSON.stringify(text)}.`;
    throw badUsage(message, "Give the proxy's address, or a range such as 10.0.0.0/8.");
  }
  // proxy-addr refuses the range of all addresses, but takes its two halves.
  if (Number(bits) === 0) return family === 4 ? ["0.0.0.0/1", "128.0.0.0/1"] : ["::/1", "8000::/1"];
  return [text];
}

function originIn(text: string, flag: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/`) return url.origin;
  const fix = "Write it as https://psp.example.com, with no path.";
  throw badUsage(`${flag} is not the address of a site.`, fix);
}

function hostIn(host: string): string {
  const name = hostnameOf({ host });
  if (name) return name;
  throw badUsage("--allow-host is not a host name.", "Write it as psp.example.com.");
}
