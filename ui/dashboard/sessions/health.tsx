import type { JSX } from "preact";
import type { SessionSummary } from "../../../src/contract/api.js";
import type { Status } from "../../../src/contract/manifest.js";
import { useNow } from "../data/time.js";
import { Badge, type Tone } from "../parts/text.js";

const STATUSES: Record<Status, [Tone, string]> = {
  authenticated: ["good", "Logged in"],
  anonymous: ["bad", "Logged out"],
  unknown: ["plain", "Unknown"],
};

export const hasExpired = ({ expires }: SessionSummary, now: number): boolean =>
  expires !== undefined && Date.parse(expires) <= now;

export function StatusBadge({ status }: { status: Status }): JSX.Element {
  const [tone, text] = STATUSES[status];
  return <Badge tone={tone}>{text}</Badge>;
}

export function HealthBadge({ session }: { session: SessionSummary }): JSX.Element {
  const { status, checkedAt } = session.health;
  if (hasExpired(session, useNow())) return <Badge tone="bad">Expired</Badge>;
  if (session.sealed) return <Badge tone="setup">End to end</Badge>;
  if (status === "unknown" && !checkedAt) return <Badge tone="plain">Unchecked</Badge>;
  return <StatusBadge status={status} />;
}
