import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { plural } from "../../../src/base/words.js";
import type { ResponseOf, SessionSummary } from "../../../src/contract/api.js";
import { call } from "../data/api.js";
import { relative } from "../data/time.js";
import { useLoad } from "../data/use-load.js";
import { Icon } from "../parts/icon.js";
import { Card } from "../parts/page.js";
import { countsInWords } from "../parts/report.js";
import { Empty, Loaded } from "../parts/states.js";
import { Table } from "../parts/table.js";

type Item = ResponseOf<"getDetail">["description"]["items"][number];

const KINDS: Record<Item["kind"], string> = {
  cookie: "Cookies",
  localStorage: "localStorage",
  sessionStorage: "sessionStorage",
  database: "IndexedDB databases",
  record: "IndexedDB records",
  cache: "Caches",
  cacheEntry: "Cache entries",
  file: "Files",
  serviceWorker: "Service workers",
  tab: "Tabs",
  passkey: "Passkeys",
  context: "Browser settings",
};

/** A whole profile holds thousands. */
const MAX_ROWS = 200;

export function Contents({ session: { id, revision } }: { session: SessionSummary }): JSX.Element {
  const detail = useLoad(() => call("getDetail", { params: { id } }), [id, revision]);
  const [filter, setFilter] = useState("");
  const wanted = ({ place, name }: Item): boolean =>
    `${place} ${name}`.toLowerCase().includes(filter.trim().toLowerCase());
  return (
    <Loaded from={detail}>
      {({ description: { items, counts } }) => {
        const found = items.filter(wanted);
        return (
          <>
            <div class="row spread">
              <p class="muted">It holds {countsInWords(counts)}. Values stay on the server.</p>
              <div class="search">
                <Icon name="search" />
                <input
                  class="input"
                  type="search"
                  aria-label="Filter the contents"
                  placeholder="Name or site"
                  onInput={(event) => setFilter(event.currentTarget.value)}
                />
              </div>
            </div>
            {Object.entries(KINDS).map(([kind, title]) => (
              <Group key={kind} title={title} items={found.filter((item) => item.kind === kind)} />
            ))}
            {found.length === 0 && (
              <Empty icon="search" title="Nothing to show">
                <p>
                  {filter
                    ? "Try a part of a name or of a site."
                    : "Log in, or import a file over this session."}
                </p>
              </Empty>
            )}
          </>
        );
      }}
    </Loaded>
  );
}

function Group({ title, items }: { title: string; items: Item[] }): JSX.Element | null {
  if (items.length === 0) return null;
  const count =
    items.length > MAX_ROWS
      ? `The first ${MAX_ROWS} of ${items.length}. Filter to find others.`
      : items.length;
  return (
    <Card title={title} aside={<small>{count}</small>}>
      <Table name={title} class="contents" columns={["Name", "Where", "Value", "Details"]}>
        {items.slice(0, MAX_ROWS).map((item, index) => (
          <tr key={index}>
            <td class="mono">{item.name}</td>
            <td>{item.place}</td>
            <td class="muted">
              {item.length !== undefined && `•••••••• ${plural(item.length, "character")}`}
              {item.count !== undefined && `•••••••• ${plural(item.count, "value")}`}
            </td>
            <td class="muted">{detailsOf(item).filter(Boolean).join(" · ")}</td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}

function detailsOf({ kind, details }: Item): unknown[] {
  if (kind === "cookie") {
    const { path, expires, httpOnly, secure, sameSite } = details;
    const ends = new Date(Number(expires) * 1000);
    return [
      expires === -1 ? "Until the browser closes" : `Ends ${relative(ends.toJSON(), Date.now())}`,
      path !== "/" && path,
      httpOnly && "HttpOnly",
      secure && "Secure",
      sameSite !== "unspecified" && `SameSite=${sameSite}`,
    ];
  }
  return Object.entries(details).map(([name, value]) => {
    if (name === "stores" && Array.isArray(value)) return plural(value.length, "store");
    const text = typeof value === "string" ? value : JSON.stringify(value);
    return name === "value" ? text : text && `${name} ${text}`;
  });
}
