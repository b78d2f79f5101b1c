import { PspError } from "../../base/errors.js";
import { ROUTES } from "../../contract/api.js";
import { OPAQUE_HEALTH } from "../../store/remote/drafts.js";
import type { Call } from "../context.js";
import type { Core } from "../core/core.js";
import { summaryOf } from "../summary.js";
import { writeDraft } from "./drafts.js";

function fenceOf(call: Pick<Call, "param">): number {
  const text = call.param("fence");
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw new PspError(
    "invalid_input",
    "A lease's fence is a whole number.",
    "Use the `holder.fence` that came with it.",
  );
}

export function leaseRoutes(core: Core): void {
  core.sessionRoute("acquireLease", ROUTES.acquireLease, "write", async (call, { caller, session }) => {
    const { id, name } = session;
    // No machine has this host id, so only heartbeats show that such a holder is alive.
    const {
      purpose,
      lapseMs,
      owner = { hostId: "api", pidNamespace: "", pid: 1, user: caller.user },
    } = call.body;
    call.note({ detail: purpose });
    return {
      id,
      name,
      holder: await core.storeFor(caller.user, session).leases.claim(id, { owner, purpose, lapseMs }),
    };
  });

  core.sessionRoute("breakLease", ROUTES.breakLease, "write", async (_, { caller, session }) => ({
    holder: await core.storeFor(caller.user, session).breakLease(session.id),
  }));

  core.sessionRoute("beatLease", ROUTES.beatLease, "write", (call, { caller, session }) =>
    core.storeFor(caller.user, session).leases.beat(session.id, fenceOf(call)),
  );

  core.sessionRoute("commitLease", ROUTES.commitLease, "write", async (call, { caller, session }) => {
    const { leases } = core.storeFor(caller.user, session);
    const info = await writeDraft(core, caller, session, call.body.draft, (draft) =>
      leases.commit(session.id, fenceOf(call), draft, call.body.ifRevision),
    );
    return summaryOf(info, session.owner, session.permissions);
  });

  core.sessionRoute("setLeaseHealth", ROUTES.setLeaseHealth, "write", async (call, { caller, session }) => {
    const { leases } = core.storeFor(caller.user, session);
    const health = session.sealed ? OPAQUE_HEALTH : call.body.health;
    const info = await leases.setHealth(session.id, fenceOf(call), health, call.body.ifRevision);
    return summaryOf(info, session.owner, session.permissions);
  });

  core.sessionRoute("releaseLease", ROUTES.releaseLease, "write", (call, { caller, session }) =>
    core.storeFor(caller.user, session).leases.release(session.id, fenceOf(call)),
  );
}
