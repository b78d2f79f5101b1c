import type { JSX } from "preact";
import type { Me, SessionSummary } from "../../../src/contract/api.js";
import type { BrowserInfo } from "../../../src/contract/browsers.js";
import { RemoteBrowser } from "../../live/remote-browser.js";
import { browsers, call } from "../data/api.js";
import { go, href } from "../data/route.js";
import { useAction } from "../data/use-action.js";
import { useLoad } from "../data/use-load.js";
import { Button } from "../parts/button.js";
import { Page } from "../parts/page.js";
import { Empty, Failure, Loaded } from "../parts/states.js";
import { toast } from "../parts/toasts.js";
import { BrowserBadge } from "./browsers-page.js";

export function BrowserPage({ id, me }: { id: string; me: Me }): JSX.Element {
  const load = useLoad(
    async () => {
      const browser = await browsers.get(id);
      return { browser, session: await call("getSummary", { params: { id: browser.sessionId } }) };
    },
    [id],
    (message) =>
      message.type === "session.deleted" || (message.type === "browser.closed" && message.browserId === id),
  );
  if (load.data) return <Browser {...load.data} me={me} />;
  return (
    <Page title="Browser" under="Browsers">
      {load.problem?.code === "not_found" ? (
        <Empty icon="browser" title="This browser has closed">
          <p>
            Open another from its <a href={href("sessions")}>session's</a> page. If that is gone too, ask its
            owner.
          </p>
        </Empty>
      ) : (
        <Loaded from={load}>{() => null}</Loaded>
      )}
    </Page>
  );
}

function Browser({
  browser,
  session,
  me,
}: {
  browser: BrowserInfo;
  session: SessionSummary;
  me: Me;
}): JSX.Element {
  const action = useAction();
  const close = async (): Promise<void> => {
    await browsers.close(browser.id);
    toast("The browser has closed.");
    go("sessions", session.id);
  };
  const actions = (
    <>
      <a class="button" href={href("sessions", session.id)}>
        Session
      </a>
      {[browser.startedBy, session.owner].includes(me.user) && (
        <Button kind="primary" icon="check" busy={Boolean(action.busy)} onClick={() => action.run(close)}>
          Save and close
        </Button>
      )}
    </>
  );
  const lead = (
    <>
      {browser.renewing
        ? "Log in below as you usually would, and then save."
        : `Started by ${browser.startedBy}. Type the site's address to use this login.`}{" "}
      <kbd>F6</kbd> takes the keyboard out of the page.
    </>
  );
  return (
    <Page
      title={session.name}
      under="Browsers"
      badge={<BrowserBadge browser={browser} />}
      lead={lead}
      actions={actions}
    >
      <Failure of={action.problem} />
      {session.permissions.includes("connect") ? (
        <div class="card view">
          <RemoteBrowser url={browsers.viewPath(browser.id)} />
        </div>
      ) : (
        <Empty icon="lock" title="You may not view this browser">
          <p>Ask {session.owner} to share the session with the connect permission.</p>
        </Empty>
      )}
    </Page>
  );
}
