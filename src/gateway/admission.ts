import { randomBytes } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { hostnameOf, isSameToken, type Refusal, refusalOf } from "../http/guards.js";

const TOKEN_HEADER = "x-pdpp-bridge-token";

/** Who may use a gateway. */
export interface GatewayGate {
  token: string;
  /** The token is part of the address, for tools that can be given nothing else. See `secretGate`. */
  inAddress?: boolean;
  /** The names that it goes by, besides loopback's. `checked` is for a server that has its own Host check. */
  hostnames?: readonly string[] | "checked";
  /** The sites whose pages may call it, besides its own. */
  origins?: readonly string[];
}

export interface Admission {
  refusal?: Refusal;
  /** After the prefix and the secret. */
  path: string;
  search: string;
  /** The `host:port` to put in URLs for this caller. */
  host: string;
}

/**
 * A new secret for programs on this machine. It comes first in the path, or as the host name
 * `SECRET.localhost`, since chromedriver takes only a host and a port.
 */
export function secretGate(): GatewayGate {
  return { token: randomBytes(16).toString("hex"), inAddress: true };
}

/** The URL of `path` with the token in it, given the `http(s)://host:port` and prefix before it. */
export function socketUrl({ token, inAddress }: GatewayGate, base: string, path: string): string {
  const start = base.replace(/^http/, "ws");
  return inAddress ? `${start}/${token}${path}` : `${start}${path}?token=${encodeURIComponent(token)}`;
}

/** What a request asks for, and why it is turned away, if it is. */
export function examineRequest(request: IncomingMessage, gate: GatewayGate, prefix = ""): Admission {
  const [, whole = "", search = ""] = /^([^?]*)(.*)$/s.exec(request.url ?? "") ?? [];
  const path = whole.startsWith(prefix) ? whole.slice(prefix.length) : "?";
  const asked = { path, search, host: request.headers.host ?? "" };
  return gate.inAddress ? checkAddress(request, gate, asked) : checkToken(request, gate, asked);
}

function checkAddress({ headers }: IncomingMessage, { token }: GatewayGate, asked: Admission): Admission {
  const [, first = "", rest = ""] = /^\/([^/]*)(.*)$/s.exec(asked.path) ?? [];
  const inPath = isSameToken(first, token);
  const inHost = isSameToken(hostnameOf(headers) ?? "", `${token}.localhost`);
  // chromedriver cannot resolve that name for a WebSocket.
  const host = inHost ? asked.host.replace(/^[^:]+/, "127.0.0.1") : asked.host;
  // Stagehand connects from an extension that it installs. No web page may, not even with the secret.
  const isAllowedOrigin = headers.origin === undefined || headers.origin.startsWith("chrome-extension://");
  const refusal = refusalOf(
    { host, origin: isAllowedOrigin ? undefined : "null", authorization: `Bearer ${inHost ? token : first}` },
    { token },
  );
  return {
    path: inPath ? rest : asked.path,
    search: asked.search,
    host,
    refusal: explained(refusal, "Use the whole address that PSP gave, since it holds a secret."),
  };
}

function checkToken({ headers }: IncomingMessage, gate: GatewayGate, asked: Admission): Admission {
  const { token, origins } = gate;
  const query = new URLSearchParams(asked.search);
  const given = [query.get("token"), headers[TOKEN_HEADER], headers["x-psp-bridge-token"]];
  const hasToken = given.some((one) => typeof one === "string" && isSameToken(one, token));
  const hostnames = gate.hostnames === "checked" ? [hostnameOf(headers) ?? ""] : gate.hostnames;
  const shown = hasToken ? { ...headers, authorization: `Bearer ${token}` } : headers;
  const refusal = refusalOf(shown, { token, origins, hostnames });
  return {
    ...asked,
    refusal: explained(refusal, `Send the token as ?token=, as a Bearer token, or in ${TOKEN_HEADER}.`),
  };
}

function explained(refusal: Refusal | undefined, whereTheTokenGoes: string): Refusal | undefined {
  return refusal?.status === 401 ? { ...refusal, message: whereTheTokenGoes } : refusal;
}
