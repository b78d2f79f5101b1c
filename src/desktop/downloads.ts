import { basename } from "node:path";
import type { Protocol } from "devtools-protocol";
import type { Download } from "../contract/desktop.js";
import { type BrowserSession, ignoreGone } from "../driver/cdp/session.js";
import { safeName, saveDownload } from "./download-file.js";
import type { DownloadSource } from "./download-source.js";
import type { Shell } from "./shell.js";
import { problemOf, type WindowState } from "./window-state.js";

const COLLECT_MS = 30_000;

interface Entry {
  shown: Download;
  suggested: string;
  browser: BrowserSession;
  cancel: AbortController;
  /** Present once the browser has all of it. */
  collecting?: Promise<void>;
  path?: string;
}

/** Follows a window's downloads, and brings each to this machine's disk. */
export class Downloads {
  readonly #entries = new Map<string, Entry>();

  constructor(
    private readonly windowState: WindowState,
    private readonly folder: string,
    private readonly shell: Shell,
  ) {}

  async follow(browser: BrowserSession, source: DownloadSource): Promise<void> {
    browser.on("Browser.downloadWillBegin", ({ guid: id, suggestedFilename: suggested }) => {
      const name = safeName(suggested);
      const shown: Download = { id, name, receivedBytes: 0, totalBytes: 0, state: "running" };
      this.#entries.set(id, { shown, suggested, browser, cancel: new AbortController() });
      this.#publish();
    });
    browser.on("Browser.downloadProgress", (progress) => this.#progress(progress, source));
    void browser.closed.then(() => {
      for (const entry of this.#entries.values())
        if (entry.browser === browser && !entry.collecting)
          this.#update(entry, { state: "failed", reason: "The connection to the browser dropped." });
    });
    await browser.send("Browser.setDownloadBehavior", { ...source.settings, eventsEnabled: true });
  }

  async act(id: string, action: "open" | "show" | "cancel"): Promise<void> {
    const entry = this.#entries.get(id);
    if (entry?.path && action === "open") await this.shell.openFile(entry.path);
    if (entry?.path && action === "show") await this.shell.showFile(entry.path);
    if (!entry || action !== "cancel") return;
    entry.cancel.abort();
    this.#update(entry, { state: "cancelled" });
    await entry.browser.send("Browser.cancelDownload", { guid: id }).catch(ignoreGone);
  }

  clear(): void {
    for (const [id, { shown }] of this.#entries) if (shown.state !== "running") this.#entries.delete(id);
    this.#publish();
  }

  /** Waits a while for the files that are on their way from the browser to this machine. */
  async collected(): Promise<void> {
    const entries = [...this.#entries.values()];
    const timer = setTimeout(() => {
      for (const { cancel } of entries) cancel.abort();
    }, COLLECT_MS);
    await Promise.all(entries.map(({ collecting }) => collecting));
    clearTimeout(timer);
  }

  #progress(progress: Protocol.Browser.DownloadProgressEvent, source: DownloadSource): void {
    const { guid, state, receivedBytes, totalBytes, filePath } = progress;
    const entry = this.#entries.get(guid);
    if (entry?.shown.state !== "running" || entry.collecting) return;
    // The browser says the same of a download that the network broke off.
    const broken = state === "canceled" && { state: "failed" as const, reason: "It was interrupted." };
    this.#update(entry, { receivedBytes, totalBytes, ...broken });
    if (state !== "completed") return;
    const { signal } = entry.cancel;
    const size = receivedBytes;
    const bytes = source.bytesOf({ guid, name: entry.suggested, size, filePath }, entry.browser, signal);
    entry.collecting = saveDownload(this.folder, entry.shown.name, { bytes, size, signal }).then(
      (path) => {
        entry.path = path;
        this.#update(entry, { state: "done", name: basename(path) });
      },
      (error: unknown) => this.#update(entry, { state: "failed", reason: problemOf(error).message }),
    );
  }

  #update(entry: Entry, change: Partial<Download>): void {
    if (entry.shown.state !== "running") return;
    entry.shown = { ...entry.shown, ...change };
    this.#publish();
  }

  #publish(): void {
    this.windowState.set({ downloads: [...this.#entries.values()].map(({ shown }) => shown).reverse() });
  }
}
