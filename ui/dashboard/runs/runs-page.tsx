import type { JSX } from "preact";
import { runs } from "../data/api.js";
import { href } from "../data/route.js";
import { useNow } from "../data/time.js";
import { about, useLoad } from "../data/use-load.js";
import { Page } from "../parts/page.js";
import { Snippet } from "../parts/snippet.js";
import { Empty, Loaded } from "../parts/states.js";
import { offsetIn, PAGE_SIZE, Pager, Table } from "../parts/table.js";
import { Time } from "../parts/text.js";
import { durationOf, RunBadge, useRecheck } from "./status.js";

export function RunsPage({ query }: { query: URLSearchParams }): JSX.Element {
  const offset = offsetIn(query);
  const list = useLoad(() => runs.list({ limit: PAGE_SIZE, offset }), [offset], about("run"));
  useRecheck(list.data?.runs ?? [], list.reload);
  const now = useNow(1000);
  return (
    <Page title="Runs" lead="Jobs that report to this server, newest first.">
      <Loaded from={list}>
        {({ runs, total }) =>
          total === 0 ? (
            <Empty icon="runs" title="No runs yet">
              <p>
                A job appears here when it calls <code>acquireBrowser()</code> or is started by{" "}
                <code>psp run</code>, with your key in <code>PSP_API_KEY</code> and this setting:
              </p>
              <Snippet name="the setting" text={`export PSP_SERVER_URL=${location.origin}`} />
            </Empty>
          ) : (
            <>
              <div class="card">
                <Table name="Runs" columns={["Job", "State", "Session", "Started", "Duration"]}>
                  {runs.map((run) => (
                    <tr key={run.id}>
                      <td>
                        <a class="row-link" href={href("runs", run.id)}>
                          {run.name || "Unnamed"}
                        </a>
                        <small class="below">
                          {run.owner} on {run.host}
                        </small>
                      </td>
                      <td>
                        <RunBadge run={run} />
                      </td>
                      <td>{run.session}</td>
                      <td class="muted">
                        <Time at={run.startedAt} />
                      </td>
                      <td class="muted">{durationOf(run, now)}</td>
                    </tr>
                  ))}
                </Table>
              </div>
              <Pager total={total} offset={offset} />
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
