import type { AuditEntry } from "../../contract/api.js";
import type { GatewayEvent } from "../../gateway/gateway.js";
import type { Access, ServerContext } from "../context.js";

export function auditedSession({ session }: Access): Pick<AuditEntry, "sessionId" | "sessionName" | "owner"> {
  return { sessionId: session.id, sessionName: session.name, owner: session.owner };
}

/** A client shows the browser's token and no key, so it is put down to the user who was given that token. */
export function auditAttachment(context: ServerContext, access: Access, event: GatewayEvent): void {
  const entry = { action: "attachBrowser", address: event.peer, ...auditedSession(access) };
  if (event.type === "connected") context.audit({ ...entry, outcome: "allowed", user: access.caller.user });
  if (event.type === "refused") context.audit({ ...entry, outcome: "refused", code: "unauthorized" });
}
