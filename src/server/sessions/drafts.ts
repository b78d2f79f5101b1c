import { hasCode, PspError } from "../../base/errors.js";
import type { ApiDraft, SessionSummary } from "../../contract/api.js";
import type { LoginSetup } from "../../contract/setup.js";
import { parseSealed } from "../../session/seal.js";
import { validateSession } from "../../session/validate.js";
import { sessionSealed } from "../../store/errors.js";
import type { AnyDraft } from "../../store/hosted.js";
import { OPAQUE_HEALTH } from "../../store/remote/drafts.js";
import type { SessionInfo } from "../../store/store.js";
import type { Caller } from "../context.js";
import type { Core } from "../core.js";
import { divideSetup } from "./setups.js";

/** A session is sealed end to end for all its life, or never: its history would otherwise belie it. */
export function refuseOtherKind(session: SessionSummary, sealed: boolean): void {
  if (Boolean(session.sealed) === sealed) return;
  if (session.sealed) throw sessionSealed(session.name);
  throw new PspError(
    "session_exists",
    `The server has already read the session ${JSON.stringify(session.name)}, so it cannot become end to end.`,
    "Remove it from the server and log in again, or choose another name.",
  );
}

/** Has `write` store what may be stored of a client's draft. Without `onto`, the session is a new one. */
export async function writeDraft(
  core: Core,
  caller: Caller,
  onto: SessionSummary | undefined,
  draft: ApiDraft,
  write: (draft: AnyDraft) => Promise<SessionInfo>,
): Promise<SessionInfo> {
  if (onto) refuseOtherKind(onto, "sealed" in draft);
  if ("sealed" in draft) return write({ ...draft, sealed: parseSealed(draft.sealed), health: OPAQUE_HEALTH });
  validateSession(draft.session);
  const earlier = (onto && (await storedSetup(core, caller, onto))) ?? { probes: [] };
  const { stored, personal } = divideSetup(
    draft.setup,
    earlier,
    (onto?.owner ?? caller.user) === caller.user,
  );
  const info = await write({ ...draft, setup: stored });
  // The write stands whatever comes of this, and a consent that is lost is only asked for again.
  await core.setups.keep(info.record.id, caller.user, personal).catch(core.logError);
  return info;
}

/** A damaged revision must not stand in the way of a new login. */
async function storedSetup(
  core: Core,
  caller: Caller,
  session: SessionSummary,
): Promise<LoginSetup | undefined> {
  try {
    return (await core.storeFor(caller.user, session).get(session.id)).setup;
  } catch (error) {
    if (hasCode(error, "store_damaged")) return undefined;
    throw error;
  }
}
