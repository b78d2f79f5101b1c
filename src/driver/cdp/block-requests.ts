import { localFrames } from "./frames.js";
import { type CdpSession, ignoreGone } from "./session.js";
import { waitWhile } from "./traffic.js";

// A page that is only slow must not be taken for hung: it may be closed in the middle of a renewal.
export const ANSWER_MS = 10_000;
const FREEZE_MS = 5000;
const LAST_REQUEST_MS = 50;
const REFUSALS_MS = 1000;

export interface RequestBlock {
  /** The requests that were kept from the site, by their ids in the Network domain. */
  readonly stopped: ReadonlySet<string>;
  /**
   * For a page that is about to go. A closing page is no longer held back, so one that was still
   * running could get a last request out, and never hear the answer.
   */
  freeze(): Promise<void>;
}

/**
 * Stops a target from starting any more requests, for good. `hold` leaves them pending until the
 * page is frozen, since an app that sees its renewal fail may throw the login away.
 */
export async function blockRequests(session: CdpSession, mode: "refuse" | "hold"): Promise<RequestBlock> {
  const stopped = new Set<string>();
  let held: string[] | undefined = mode === "hold" ? [] : undefined;
  let [refusing, lastAt] = [0, 0];
  const refuse = async (requestId: string): Promise<void> => {
    refusing++;
    // Of the reasons, only this one leaves the present page in place of an error page.
    await session.send("Fetch.failRequest", { requestId, errorReason: "Aborted" }).catch(ignoreGone);
    refusing--;
    lastAt = performance.now();
  };
  session.on("Fetch.requestPaused", ({ requestId, networkId, resourceType }) => {
    if (networkId) stopped.add(networkId);
    // A page answers no command while its navigation is pending.
    if (held && resourceType !== "Document") held.push(requestId);
    else void refuse(requestId);
  });
  const answered = await session.send("Fetch.enable", {}, ANSWER_MS).then(() => true, ignoreGone);

  return {
    stopped,
    async freeze() {
      await session.send("Page.setWebLifecycleState", { state: "frozen" }, FREEZE_MS).catch(ignoreGone);
      // Once the page has answered, it has stopped. Its last requests are still to be refused.
      if (answered) await localFrames(session, FREEZE_MS).catch(ignoreGone);
      for (const requestId of held ?? []) void refuse(requestId);
      [held, lastAt] = [undefined, performance.now()];
      await waitWhile(() => refusing > 0 || performance.now() - lastAt < LAST_REQUEST_MS, REFUSALS_MS);
    },
  };
}
