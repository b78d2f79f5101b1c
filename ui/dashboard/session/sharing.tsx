import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Permission, SessionSummary } from "../../../src/contract/api.js";
import { call } from "../data/api.js";
import { Problem } from "../data/request.js";
import { about, useLoad } from "../data/use-load.js";
import { Button } from "../parts/button.js";
import { Dialog } from "../parts/dialog.js";
import { Field, Tick, type Values } from "../parts/form.js";
import { Card } from "../parts/page.js";
import { Loaded } from "../parts/states.js";
import { Table } from "../parts/table.js";
import { Time } from "../parts/text.js";

const MEANINGS: [Permission, string][] = [
  ["read", "See and export its cookies and storage."],
  ["write", "Also change, check and roll it back, and take its lease."],
  ["connect", "Drive a browser that is logged in, which can read its cookies too."],
];

interface Draft {
  user?: string;
  permissions: Permission[];
}

export function Sharing({ session: { id, owner } }: { session: SessionSummary }): JSX.Element {
  const load = useLoad(() => call("listShares", { params: { id } }), [id], about("session", id));
  const users = useLoad(() => call("listUsers"), []).data?.users.filter((user) => user !== owner);
  const [draft, setDraft] = useState<Draft | undefined>(undefined);
  const [revoking, setRevoking] = useState<string | undefined>(undefined);

  const save = async ({ text, ticked }: Values): Promise<void> => {
    const permissions = MEANINGS.map(([permission]) => permission).filter(ticked);
    if (permissions.length === 0)
      throw new Problem("bad_usage", "A share needs a permission.", "Tick at least one.");
    const user = draft?.user ?? text("user")?.trim() ?? "";
    await call("putShare", { params: { id, user }, body: { permissions } });
    load.reload();
  };
  const revoke = (user: string): Promise<void> =>
    call("revokeShare", { params: { id, user } }).then(load.reload);
  const add = (
    <Button icon="plus" onClick={() => setDraft({ permissions: ["read"] })}>
      Share
    </Button>
  );

  return (
    <>
      <Loaded from={load}>
        {({ shares }) => (
          <Card title="Shared with" aside={add}>
            {shares.length === 0 ? (
              <p class="card-body muted">
                Only you can use this session. Share it with anyone who has a key.
              </p>
            ) : (
              <Table name="Shares" columns={["User", "May", "Since", ""]}>
                {shares.map((share) => (
                  <tr key={share.user}>
                    <td>
                      <strong>{share.user}</strong>
                    </td>
                    <td>{share.permissions.join(", ")}</td>
                    <td class="muted">
                      <Time at={share.since} />
                    </td>
                    <td class="buttons">
                      <Button label={`Change the share of ${share.user}`} onClick={() => setDraft(share)}>
                        Change
                      </Button>
                      <Button
                        label={`Revoke the share of ${share.user}`}
                        onClick={() => setRevoking(share.user)}
                      >
                        Revoke
                      </Button>
                    </td>
                  </tr>
                ))}
              </Table>
            )}
          </Card>
        )}
      </Loaded>
      {draft && (
        <Dialog
          title={draft.user ? `Share with ${draft.user}` : "Share this session"}
          submit={{ label: "Save", run: save }}
          onClose={() => setDraft(undefined)}
        >
          {!draft.user && (
            <Field
              label="User"
              name="user"
              required
              suggestions={users}
              hint="A user exists once the admin has made them a key."
            />
          )}
          {MEANINGS.map(([permission, meaning]) => (
            <Tick key={permission} name={permission} on={draft.permissions.includes(permission)}>
              <strong>{permission}</strong> <small class="below">{meaning}</small>
            </Tick>
          ))}
        </Dialog>
      )}
      {revoking && (
        <Dialog
          title={`Revoke the share of ${revoking}?`}
          submit={{ label: "Revoke", danger: true, run: () => revoke(revoking) }}
          onClose={() => setRevoking(undefined)}
        >
          <p>
            Their subscriptions and browsers end at once. Only logging out at the site ends a copy that they
            took.
          </p>
        </Dialog>
      )}
    </>
  );
}
