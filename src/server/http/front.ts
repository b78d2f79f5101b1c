import type { IncomingMessage } from "node:http";
import { BlockList, isIP } from "node:net";
import { hostname } from "node:os";
import { PspError } from "../../base/errors.js";
import { hostnameOf, isOwnHost, isOwnOrigin } from "../../http/guards.js";
import { isLoopback } from "../../session/site.js";
import type { ServerOptions } from "../options.js";

export const inUrl = (host: string): string => (isIP(host) === 6 ? `[${host}]` : host);

/** How the server is reached: its names, the pages that may call it, and the proxies that it believes. */
export class Front {
  readonly exposed: boolean;
  readonly #hostnames: string[];
  readonly #publicOrigin: string | undefined;
  readonly #otherOrigins: string[];
  readonly #proxies = new BlockList();

  constructor(private readonly options: ServerOptions) {
    const { host, publicUrl, allowHosts, allowOrigins, trustProxy } = options;
    const listensWidely = !isLoopback(inUrl(host));
    this.exposed = listensWidely || publicUrl !== undefined || trustProxy.length + allowHosts.length > 0;
    this.#publicOrigin = publicUrl === undefined ? undefined : originIn(publicUrl, "--public-url");
    this.#otherOrigins = allowOrigins.map((url) => originIn(url, "--allow-origin"));
    this.#hostnames = [
      ...allowHosts.map(hostIn),
      ...(this.#publicOrigin ? [new URL(this.#publicOrigin).hostname] : []),
      ...(listensWidely ? [host.toLowerCase(), hostname().toLowerCase()] : []),
    ];
    for (const range of trustProxy) this.#trust(range);
  }

  /** Throws `forbidden` for a foreign Host or Origin. No message quotes a header. */
  admit(request: IncomingMessage, kind: "request" | "upgrade"): void {
    const { headers } = request;
    // Rebinding needs a name, so a bare address is always the server's own.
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
    const secure = this.options.tls || (scheme === "https" && this.#isProxy(request.socket.remoteAddress));
    return `${secure ? "https" : "http"}://${host}`;
  }

  /** The nearest hop that is no trusted proxy. What lies beyond it is only the client's word. */
  address({ socket, headers }: IncomingMessage): string | undefined {
    let address = socket.remoteAddress;
    const hops = String(headers["x-forwarded-for"] ?? "").split(/ *, */);
    while (this.#isProxy(address) && isIP(hops.at(-1) ?? "")) address = hops.pop();
    return address;
  }

  #isProxy(address = ""): boolean {
    const family = this.options.trustProxy.length > 0 ? isIP(address) : 0;
    return family > 0 && this.#proxies.check(address, family === 4 ? "ipv4" : "ipv6");
  }

  #trust(range: string): void {
    const [, address = "", bits] = /^([^/]*)(?:\/(\d+))?$/.exec(range) ?? [];
    const longest = isIP(address) === 4 ? 32 : 128;
    if (!isIP(address) || Number(bits) > longest) {
      const message = `--trust-proxy cannot take ${JSON.stringify(range)}.`;
      throw new PspError("bad_usage", message, "Give the proxy's address, or a range such as 10.0.0.0/8.");
    }
    this.#proxies.addSubnet(address, Number(bits ?? longest), longest === 32 ? "ipv4" : "ipv6");
  }
}

function originIn(text: string, flag: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/`) return url.origin;
  const fix = "Write it as https://psp.example.com, with no path.";
  throw new PspError("bad_usage", `${flag} is not the address of a site.`, fix);
}

function hostIn(host: string): string {
  const name = hostnameOf({ host });
  if (name) return name;
  throw new PspError("bad_usage", "--allow-host is not a host name.", "Write it as psp.example.com.");
}
