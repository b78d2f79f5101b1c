import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { ResponseOf, SessionSummary } from "../../../src/contract/api.js";
import { call } from "../data/api.js";
import { Dialog } from "../parts/dialog.js";
import { Choice, Field, type Values } from "../parts/form.js";
import { Losses } from "../parts/report.js";
import { Callout } from "../parts/states.js";
import { hasExpired } from "../sessions/health.js";

const FORMATS = Object.entries({
  psp: "PSP session, with everything",
  playwright: "Playwright storage state",
  puppeteer: "Puppeteer cookies",
  cdp: "Chrome DevTools Protocol cookies",
  selenium: "Selenium cookies",
  "browser-use": "Browser Use",
  stagehand: "Stagehand",
  skyvern: "Skyvern",
  "agent-browser": "agent-browser",
  netscape: "cookies.txt, for curl and wget",
  "cookie-editor": "Cookie-Editor",
});

/** Long enough for the browser to have begun the download. */
const LINK_MS = 60_000;

export function ExportDialog({
  session,
  onClose,
}: {
  session: SessionSummary;
  onClose(): void;
}): JSX.Element {
  const [format, setFormat] = useState("psp");
  const [done, setDone] = useState<Omit<ResponseOf<"exportSession">, "text"> | undefined>(undefined);
  const expired = hasExpired(session, Date.now());

  const run = async (values: Values): Promise<void> => {
    const body = { format, passphrase: values.text("passphrase"), allowExpired: expired };
    const { text, ...rest } = await call("exportSession", { params: { id: session.id }, body });
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
    link.download = rest.fileName;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), LINK_MS);
    setDone(rest);
  };

  if (done) {
    return (
      <Dialog title="Exported" onClose={onClose}>
        <p>
          <code>{done.fileName}</code> is in your downloads. Delete it once it has served its purpose.
        </p>
        {done.warning && <Callout tone="warn" icon="warning" title={done.warning} />}
        {done.report && <Losses report={done.report} />}
      </Dialog>
    );
  }
  return (
    <Dialog
      title={`Export ${session.name}`}
      submit={{ label: "Download", staysOpen: true, run }}
      onClose={onClose}
    >
      {session.sealed ? (
        <p>It is encrypted end to end, so the file opens only with the key that it was synced with.</p>
      ) : (
        <>
          <p>
            The file is a credential: whoever can open it is logged in.{" "}
            {expired && "This session has expired."}
          </p>
          <Choice label="Format" value={format} options={FORMATS} onChoice={setFormat} />
          {format === "psp" && (
            <Field
              label="Passphrase"
              name="passphrase"
              secret
              hint="Without one, the file is not encrypted."
            />
          )}
        </>
      )}
    </Dialog>
  );
}
