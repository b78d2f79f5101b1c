import { PspError } from "../../base/errors.js";
import type { DesktopNotice } from "../../contract/desktop.js";
import type { LoginSetup } from "../../contract/setup.js";
import type { RunningBrowser } from "../../driver/cdp/running-browser.js";
import type { BrowserSession } from "../../driver/cdp/session.js";

export interface StartRequest {
  /** Of the session that the browser is for. */
  setup: LoginSetup;
  viewport: { width: number; height: number };
  signal: AbortSignal;
  onStep(step: string): void;
  onNotice(notice: Omit<DesktopNotice, "id">): void;
}

/** Gives each window its browser. */
export type Provider = (request: StartRequest) => Promise<RemoteBrowser>;

/** A download that is whole on the browser's machine. */
export interface Finished {
  guid: string;
  name: string;
  size: number;
  filePath?: string;
}

export interface RemoteBrowser {
  /** A way to the browser, until it drops. Closing it leaves the browser running. */
  connect(signal: AbortSignal): Promise<RunningBrowser>;
  /** After a drop: why the browser has ended, if that is known. */
  whyEnded(): Promise<PspError | undefined>;
  readonly downloads: { behavior: "allow" | "allowAndName"; downloadPath: string };
  bytesOf(download: Finished, browser: BrowserSession, signal: AbortSignal): AsyncIterable<Uint8Array>;
  /** Browserbase's own view of a tab. */
  liveViewOf?(tabId: string, signal: AbortSignal): Promise<string>;
  /** For the automation server. */
  readonly details?: { sessionId: string; connectUrl?: string };
  close(): Promise<void>;
}

/** The site would see the login come from another address. */
export function refuseProxy({ proxy }: LoginSetup): void {
  if (!proxy) return;
  const message = "This session has a proxy of its own, which only a browser on this machine can use.";
  throw new PspError("bad_usage", message, "Open it with `psp desktop --provider local`.");
}
