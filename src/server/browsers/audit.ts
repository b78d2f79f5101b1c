import type { GatewayEvent } from "../../gateway/gateway.js";
import { auditedSession } from "../audit.js";
import type { Access, ServerContext } from "../context.js";

/** A client shows the browser's token and no key, so it is put down to the user who was given that token. */
export function auditAttachment(context: ServerContext, access: Access, event: GatewayEvent): void {
  const entry = { action: "attachBrowser", address: event.peer, ...auditedSession(access.session) };
  if (event.type === "connected") context.audit({ ...entry, outcome: "allowed", user: access.caller.user });
  if (event.type === "refused") context.audit({ ...entry, outcome: "refused", code: "unauthorized" });
}
