import { hasCode } from "../../base/errors.js";
import {
  type BodyOf,
  infoOfSummary,
  pathOf,
  type QueryOf,
  type ResponseOf,
  ROUTES,
  type RouteName,
  type SessionSummary,
} from "../../contract/api.js";
import { isKnownDead } from "../owner.js";
import type { SessionInfo } from "../store.js";
import type { CallOptions, ServerClient } from "./client.js";

export interface RouteCall<Name extends RouteName> extends Omit<CallOptions, "body" | "query"> {
  params?: Record<string, string | number>;
  query?: QueryOf<Name>;
  body?: BodyOf<Name>;
}

/** Calls one of the API's routes, typed by its contract. */
export function callRoute<Name extends RouteName>(
  client: ServerClient,
  name: Name,
  { params, query, ...options }: RouteCall<Name> = {},
): Promise<ResponseOf<Name>> {
  const { method, path } = ROUTES[name];
  return client.call(method, pathOf(path, params).replace("/api/v2", ""), {
    ...options,
    query: query as CallOptions["query"],
  });
}

/** Undefined for an unknown reference. */
export async function findSummary(
  client: ServerClient,
  id: string,
  options: Pick<RouteCall<"getSummary">, "query" | "retryMs" | "signal"> = {},
): Promise<SessionSummary | undefined> {
  // No name is empty or this long, and neither would reach the route.
  if (id === "" || id.length > 200 || /\p{Cs}/u.test(id)) return undefined;
  return callRoute(client, "getSummary", { params: { id }, ...options }).catch((error: unknown) => {
    if (hasCode(error, "session_not_found")) return undefined;
    throw error;
  });
}

/** A server must wait for a killed holder's lease to lapse. The holder's own machine knows at once. */
export function liveInfo(summary: SessionSummary): SessionInfo {
  const { holder, ...info } = infoOfSummary(summary);
  return holder && !isKnownDead(holder.owner) ? { ...info, holder } : info;
}
