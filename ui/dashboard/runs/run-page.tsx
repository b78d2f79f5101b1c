import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Interaction, Run, RunError, TimelineEntry } from "../../../src/contract/runs.js";
import { runs } from "../data/api.js";
import { go } from "../data/route.js";
import { exact, spanOf, useNow } from "../data/time.js";
import { useAction } from "../data/use-action.js";
import { about, useLoad } from "../data/use-load.js";
import { Button } from "../parts/button.js";
import { Dialog } from "../parts/dialog.js";
import { Card, Page } from "../parts/page.js";
import { Snippet } from "../parts/snippet.js";
import { Callout, Empty, Failure, Loaded } from "../parts/states.js";
import { Facts, Prose, Time, type Tone } from "../parts/text.js";
import { durationOf, RunBadge, useRecheck } from "./status.js";

const STEPS: Record<TimelineEntry["type"], [Tone, string]> = {
  started: ["info", "Started"],
  browser_acquired: ["info", "Got a browser"],
  note: ["plain", "Note"],
  warning: ["warn", "Warning"],
  interaction_required: ["warn", "Asked for a person"],
  interaction_completed: ["good", "Went on"],
  interaction_failed: ["bad", "Stopped waiting"],
  succeeded: ["good", "Succeeded"],
  failed: ["bad", "Failed"],
};

const BROWSERS = { bridge: "The host's, through the bridge", local: "The job's own" };

export function RunPage({ id }: { id: string }): JSX.Element {
  const load = useLoad(() => runs.get(id), [id], about("run", id));
  useRecheck(load.data ? [load.data] : [], load.reload);
  if (load.data) return <RunDetail run={load.data} />;
  return (
    <Page title="Run" under="Runs">
      {load.problem?.code === "not_found" ? (
        <Empty icon="runs" title="This run is not here">
          <p>It was removed, or it is another user's. Go back to the list.</p>
        </Empty>
      ) : (
        <Loaded from={load}>{() => null}</Loaded>
      )}
    </Page>
  );
}

function RunDetail({ run }: { run: Run }): JSX.Element {
  const { status, interaction, error } = run;
  const [removing, setRemoving] = useState(false);
  const now = useNow(1000);
  return (
    <Page
      title={run.name || "Unnamed"}
      under="Runs"
      badge={<RunBadge run={run} />}
      actions={<Button icon="trash" label="Remove" onClick={() => setRemoving(true)} />}
    >
      {status === "waiting" && interaction && <Waiting run={run} interaction={interaction} now={now} />}
      {status === "setup_required" && error && <SetUp error={error} />}
      {status === "failed" && <Failure of={error} />}
      {status === "lost" && (
        <Callout tone="plain" icon="info" title="The job has stopped reporting.">
          <p>
            It was last heard from <Time at={run.updatedAt} />. It was killed, or cannot reach this server:
            see its log on {run.host}.
          </p>
        </Callout>
      )}
      <div class="run">
        <Card title="Timeline">
          <ol class="timeline">
            {run.timeline.map((entry, index) => (
              <Step key={index} entry={entry} setUp={status === "setup_required"} />
            ))}
          </ol>
        </Card>
        <Card title="Details">
          <Facts
            of={{
              User: run.owner,
              Host: run.host,
              Session: run.session,
              Browser: run.browser && BROWSERS[run.browser],
              Started: exact(run.startedAt),
              Duration: durationOf(run, now),
              Error: error && <code>{error.code}</code>,
            }}
          />
        </Card>
      </div>
      {removing && (
        <Dialog
          title="Remove this run?"
          submit={{ label: "Remove", danger: true, run: () => runs.remove(run.id).then(() => go("runs")) }}
          onClose={() => setRemoving(false)}
        >
          <p>Its timeline is forgotten. A job that is still going is not stopped, and will report again.</p>
        </Dialog>
      )}
    </Page>
  );
}

function Step({
  entry: { at, type, message },
  setUp,
}: {
  entry: TimelineEntry;
  setUp: boolean;
}): JSX.Element {
  const [tone, name] = setUp && type === "failed" ? ["setup", "Stopped for set-up"] : STEPS[type];
  return (
    <li class={tone}>
      <time dateTime={at} title={exact(at)}>
        {new Date(at).toLocaleTimeString()}
      </time>
      <div>
        <strong>{name}</strong>
        <p class="muted lines">
          <Prose text={message} />
        </p>
      </div>
    </li>
  );
}

function Waiting({
  run,
  interaction,
  now,
}: {
  run: Run;
  interaction: Interaction;
  now: number;
}): JSX.Element {
  const action = useAction();
  const confirmed = run.confirmed?.interactionId === interaction.id ? run.confirmed : undefined;
  const confirm = (): Promise<void> => action.run(() => runs.confirm(run.id, interaction.id));
  const button = !confirmed && (
    <Button kind="primary" busy={Boolean(action.busy)} onClick={confirm}>
      I have done it
    </Button>
  );
  const where = run.browser === "bridge" ? "that `psp bridge` opened on the host" : `on ${run.host}`;
  return (
    <>
      <Callout tone="warn" icon="person" title={interaction.message} action={button}>
        <p>
          {confirmed ? (
            `Confirmed by ${confirmed.by}. The job will go on in a moment.`
          ) : (
            <>
              <Prose text={`Do this in the browser window ${where}.`} />{" "}
              <span role="timer">The job gives up in {spanOf(Date.parse(interaction.deadline) - now)}.</span>
            </>
          )}
        </p>
      </Callout>
      <Failure of={action.problem} />
    </>
  );
}

/** The deployment is at fault, and not the job or the login, so this does not look like a failure. */
function SetUp({ error }: { error: RunError }): JSX.Element {
  return (
    <Callout tone="setup" icon="plug" title="This job needs the host browser bridge">
      <p>
        <Prose text={error.message} /> Set the bridge up as follows, and run the job again.
      </p>
      <Snippet name="the fix" text={error.fix} />
    </Callout>
  );
}
