import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import type { RunStatus, RunSummary } from "../../../src/contract/runs.js";
import { spanOf } from "../data/time.js";
import { Badge, type Tone } from "../parts/text.js";

const STATUSES: Record<RunStatus, [Tone, string]> = {
  running: ["info", "Running"],
  waiting: ["warn", "Waiting for a person"],
  succeeded: ["good", "Succeeded"],
  failed: ["bad", "Failed"],
  setup_required: ["setup", "Set-up needed"],
  lost: ["plain", "Lost contact"],
};

const RECHECK_MS = 30_000;

export function RunBadge({ run }: { run: RunSummary }): JSX.Element {
  const [tone, text] = STATUSES[run.status];
  return <Badge tone={tone}>{text}</Badge>;
}

const isGoing = ({ status }: RunSummary): boolean => status === "running" || status === "waiting";

export function durationOf(run: RunSummary, now: number): string {
  const end = isGoing(run) ? now : Date.parse(run.endedAt ?? run.updatedAt);
  return spanOf(end - Date.parse(run.startedAt));
}

/** No event says that a job has gone silent, so the server is asked for as long as one is going. */
export function useRecheck(runs: RunSummary[], reload: () => void): void {
  const going = runs.some(isGoing);
  useEffect(() => {
    const timer = going ? setInterval(reload, RECHECK_MS) : undefined;
    return () => clearInterval(timer);
  }, [going]);
}
