import { type JSX, render } from "preact";
import { useState } from "preact/hooks";
import { RemoteBrowser } from "../live/remote-browser.js";
import "./login.css";

// A fragment is sent to no server, and stays through a reload.
const token = location.hash.slice(1);

function Login(): JSX.Element {
  const [outcome, setOutcome] = useState(
    token ? "" : "Open the whole address that psp login printed, with the part after #.",
  );
  const [failed, setFailed] = useState(false);
  if (outcome) return <p role="status">{outcome}</p>;

  const finish = async (): Promise<void> => {
    const sent = fetch("/done", {
      method: "POST",
      headers: { authorization: `Bearer ${token}` },
      signal: AbortSignal.timeout(15_000),
    });
    const ok = await sent.then(
      ({ ok }) => ok,
      () => false,
    );
    setFailed(!ok);
    if (ok)
      setOutcome(
        "PSP is checking the login, and the terminal will say whether it was stored. You can close this tab.",
      );
  };
  return (
    <RemoteBrowser url={`/view?token=${encodeURIComponent(token)}`}>
      {failed && <span role="alert">psp login did not answer.</span>}
      <button type="button" class="done" title="Store this login" onClick={finish}>
        Done
      </button>
    </RemoteBrowser>
  );
}

render(<Login />, document.body);
addEventListener("hashchange", () => location.reload());
