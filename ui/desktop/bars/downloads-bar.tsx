import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Download } from "../../../src/contract/desktop.js";
import { sizeOf } from "../parts/format.js";
import { Icon, IconButton } from "../parts/icon.js";
import { useDesktop } from "../state/context.js";
import { keepFocus } from "../state/focus.js";

const HIDE_MS = 6000;

export function DownloadsBar(): JSX.Element {
  const { state, send } = useDesktop();
  const { downloads } = state;
  const bar = useRef<HTMLElement>(null);
  const clear = (): void => send({ type: "clearDownloads" });
  // A failure stays until it has been seen and closed.
  const settled = downloads.every(({ state }) => state === "done" || state === "cancelled");

  useEffect(() => {
    if (!settled) return;
    const timer = setInterval(() => bar.current?.matches(":hover, :focus-within") || clear(), HIDE_MS);
    return () => clearInterval(timer);
  }, [settled, downloads.length]);

  return (
    <section ref={bar} class="downloads-bar" aria-label="Downloads">
      <ul onMouseDown={keepFocus}>
        {downloads.map((download) => (
          <DownloadItem key={download.id} download={download} />
        ))}
      </ul>
      <IconButton
        icon="close"
        label="Clear finished downloads"
        disabled={downloads.every(({ state }) => state === "running")}
        onClick={clear}
      />
    </section>
  );
}

function statusOf({ state, receivedBytes, totalBytes, reason }: Download): string {
  if (state === "cancelled") return "Cancelled";
  if (state === "failed") return reason ? `Failed: ${reason}` : "Failed";
  if (state === "done") return `${sizeOf(receivedBytes)} · Done`;
  return totalBytes ? `${sizeOf(receivedBytes)} of ${sizeOf(totalBytes)}` : sizeOf(receivedBytes);
}

function DownloadItem({ download }: { download: Download }): JSX.Element {
  const { send } = useDesktop();
  const { id, name, state, receivedBytes, totalBytes } = download;
  const status = statusOf(download);
  const button = (action: "open" | "show" | "cancel", label: string): JSX.Element => (
    <button type="button" class="link" onClick={() => send({ type: "download", id, action })}>
      {label}
    </button>
  );
  return (
    <li class={`download ${state}`} aria-label={name}>
      <Icon name={state === "failed" ? "warning" : state === "running" ? "download" : "file"} />
      <span class="text" title={`${name}\n${status}`}>
        {name}
        <small>{status}</small>
        {state === "running" && (
          <progress aria-label={name} {...(totalBytes > 0 && { max: totalBytes, value: receivedBytes })} />
        )}
      </span>
      {state === "running" && button("cancel", "Cancel")}
      {state === "done" && button("open", "Open")}
      {state === "done" && button("show", "Show in folder")}
    </li>
  );
}
