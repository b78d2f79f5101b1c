import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { plural } from "../../../src/base/words.js";
import type { Me, SessionSummary } from "../../../src/contract/api.js";
import { call } from "../data/api.js";
import { href, setQuery } from "../data/route.js";
import { about, useLoad } from "../data/use-load.js";
import { Button } from "../parts/button.js";
import { Icon } from "../parts/icon.js";
import { Page } from "../parts/page.js";
import { Snippet } from "../parts/snippet.js";
import { Callout, Empty, Loaded } from "../parts/states.js";
import { offsetIn, PAGE_SIZE, Pager, Table } from "../parts/table.js";
import { Time } from "../parts/text.js";
import { ExpiryAxis, ExpiryBar, firstExpiry } from "./expiry.js";
import { Filters } from "./filters.js";
import { HealthBadge } from "./health.js";
import { ImportDialog } from "./import-dialog.js";
import { useFileDrop } from "./use-file-drop.js";

export function SessionsPage({ me, query }: { me: Me; query: URLSearchParams }): JSX.Element {
  const [search, tag, offset] = [query.get("search") ?? "", query.getAll("tag"), offsetIn(query)];
  const list = useLoad(
    async () => ({
      ...(await call("listSessions", { query: { search: search.trim(), tag, offset, limit: PAGE_SIZE } })),
      filtered: search !== "" || tag.length > 0,
    }),
    [String(query)],
    about("session"),
  );
  const [importing, setImporting] = useState<{ file?: File } | undefined>(undefined);
  const dragging = useFileDrop((file) => setImporting({ file }));

  return (
    <Page
      title="Sessions"
      lead="Your logins, and those that your team has shared with you."
      actions={
        <Button kind="primary" icon="upload" onClick={() => setImporting({})}>
          Import
        </Button>
      }
    >
      <Filters search={search} tags={tag} />
      <Loaded from={list}>
        {({ sessions, total, damaged = [], filtered }) => (
          <>
            {damaged.length > 0 && <Damaged entries={damaged} />}
            {total === 0 && (filtered ? <NoMatch /> : <NoSessions />)}
            {total > 0 && (
              <div class="card">
                <Table
                  name="Sessions"
                  class="sessions"
                  columns={["Session", "Service and identity", "Health", <ExpiryAxis key="axis" />]}
                >
                  {sessions.map((session) => (
                    <SessionRow key={session.id} session={session} me={me} />
                  ))}
                </Table>
              </div>
            )}
            <Pager total={total} offset={offset} />
          </>
        )}
      </Loaded>
      {dragging && !importing && (
        <div class="drop-cover">
          <Icon name="upload" />
          Drop the file to import it
        </div>
      )}
      {importing && (
        <ImportDialog
          file={importing.file}
          maxBytes={me.server.maxBodyBytes}
          onFile={(file) => setImporting({ file })}
          onClose={() => setImporting(undefined)}
        />
      )}
    </Page>
  );
}

function SessionRow({ session, me }: { session: SessionSummary; me: Me }): JSX.Element {
  const { id, name, tags, owner, holder, sealed, health } = session;
  const [first, ...others] = health.services;
  return (
    <tr>
      <td>
        <a class="row-link" href={href("sessions", id)}>
          {name}
        </a>
        <div class="row tags">
          {tags.map((tag) => (
            <span class="tag" key={tag}>
              {tag}
            </span>
          ))}
          {owner !== me.user && <small>from {owner}</small>}
        </div>
      </td>
      <td>
        {first ? (
          first.service
        ) : (
          <span class="muted">{sealed ? "Hidden from the server" : "None known"}</span>
        )}
        {others.length > 0 && <span class="muted"> +{others.length}</span>}
        <small class="below">{first?.identity}</small>
      </td>
      <td>
        <div class="row">
          <HealthBadge session={session} />
          {holder && (
            <span class="in-use" title={`${holder.owner.user}: ${holder.purpose}`}>
              <Icon name="lock" />
              In use
            </span>
          )}
        </div>
        {health.checkedAt && (
          <small class="below">
            checked <Time at={health.checkedAt} />
          </small>
        )}
      </td>
      <td>
        <ExpiryBar at={firstExpiry(session)} />
      </td>
    </tr>
  );
}

function NoSessions(): JSX.Element {
  return (
    <Empty icon="sessions" title="No sessions yet">
      <p>
        Drop a file anywhere on this page: a PSP session, a Playwright state, a cookies.txt or a HAR. Or log
        in from a terminal, with your key in <code>PSP_API_KEY</code>:
      </p>
      <Snippet
        name="the commands"
        text={`export PSP_SERVER_URL=${location.origin}\npsp login work https://example.com/login`}
      />
    </Empty>
  );
}

function NoMatch(): JSX.Element {
  return (
    <Empty icon="search" title="No session matches">
      <p>Search looks at names, tags, services and identities. A session must have every chosen tag.</p>
      <Button onClick={() => setQuery({ search: "", tag: [], offset: "" })}>Clear the filters</Button>
    </Empty>
  );
}

function Damaged({ entries }: { entries: { entry: string; reason: string }[] }): JSX.Element {
  return (
    <Callout tone="warn" icon="warning" title={`${plural(entries.length, "stored session")} cannot be read`}>
      {entries.map(({ entry, reason }) => (
        <p key={entry}>
          <code>{entry}</code> {reason}
        </p>
      ))}
      <p>Restore them from a backup, or remove them on the server's machine.</p>
    </Callout>
  );
}
