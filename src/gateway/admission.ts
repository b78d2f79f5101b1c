import type { IncomingMessage } from "node:http";
import { isSameToken, type Refusal, refusalOf } from "../http/guards.js";

export const TOKEN_HEADER = "x-pdpp-bridge-token";

export interface GatewayGate {
  token: string;
  /** The names that it goes by, besides loopback's. `checked` is for a server that has its own Host check. */
  hostnames?: readonly string[] | "checked";
  /** The sites whose pages may call it, besides its own. */
  origins?: readonly string[];
}

/** Why a request is turned away, if it is. With no gate, any program on this machine is let in, and no page. */
export function gatewayRefusal(
  { headers }: IncomingMessage,
  query: URLSearchParams,
  gate: GatewayGate | undefined,
): Refusal | undefined {
  if (!gate) {
    const origin = headers.origin === undefined ? undefined : "null";
    return refusalOf({ host: headers.host, origin, authorization: "Bearer open" }, { token: "open" });
  }
  const { token, origins, hostnames } = gate;
  const given = [query.get("token"), headers[TOKEN_HEADER], headers["x-psp-bridge-token"]];
  const hasToken = given.some((one) => typeof one === "string" && isSameToken(one, token));
  const refusal = refusalOf(hasToken ? { ...headers, authorization: `Bearer ${token}` } : headers, {
    token,
    origins,
    hostnames:
      hostnames === "checked" ? [(headers.host ?? "").replace(/:\d+$/, "").toLowerCase()] : hostnames,
  });
  if (refusal?.status !== 401) return refusal;
  return { ...refusal, message: `Send the token as ?token=, as a Bearer token, or in ${TOKEN_HEADER}.` };
}
