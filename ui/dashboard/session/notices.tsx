import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { SessionSummary } from "../../../src/contract/api.js";
import type { BrowserInfo } from "../../../src/contract/browsers.js";
import { call } from "../data/api.js";
import { Button } from "../parts/button.js";
import { Dialog } from "../parts/dialog.js";
import { Callout } from "../parts/states.js";
import { Time } from "../parts/text.js";

export function RenewalNotice({
  session,
  canRenew,
}: {
  session: SessionSummary;
  canRenew: boolean;
}): JSX.Element {
  const title =
    session.health.status === "anonymous"
      ? "The site no longer accepts this login."
      : "This session has passed its time to live.";
  const advice = session.sealed
    ? "It is encrypted end to end, so renew it on a machine that has its key."
    : `Ask ${session.owner} to renew it, or for the write and connect permissions.`;
  return (
    <Callout tone="warn" icon="warning" title={title}>
      <p>
        {canRenew
          ? "Choose “Log in again” to open the site in a browser on the server. Everyone who uses this session gets the new login."
          : advice}
      </p>
    </Callout>
  );
}

export function LeaseNotice(props: { session: SessionSummary; browser?: BrowserInfo }): JSX.Element | null {
  const { session, browser } = props;
  const { id, holder, permissions } = session;
  const [asking, setAsking] = useState(false);
  if (!holder) return null;
  const release = !browser && permissions.includes("write") && (
    <Button onClick={() => setAsking(true)}>Release</Button>
  );
  const title = browser
    ? `In use by a browser that ${browser.startedBy} started`
    : `In use by ${holder.owner.user}: ${holder.purpose}`;
  return (
    <>
      <Callout tone="info" icon="lock" title={title} action={release}>
        <p>
          Its lease was taken <Time at={holder.since} />. Others wait their turn.
        </p>
      </Callout>
      {asking && (
        <Dialog
          title="Release the lease?"
          submit={{ label: "Release", danger: true, run: () => call("breakLease", { params: { id } }) }}
          onClose={() => setAsking(false)}
        >
          <p>
            Its holder can no longer write back. If the site has rotated a token meanwhile, the login may end.
          </p>
        </Dialog>
      )}
    </>
  );
}
