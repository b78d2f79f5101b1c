import { EventEmitter } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { hasCode, PspError } from "../base/errors.js";
import { lendBrowser, type RunningBrowser } from "../driver/cdp/running-browser.js";
import type { ProvidedBrowser } from "../providers/provider.js";
import type { ViewerConnection } from "../viewer/frames.js";
import { type DownloadSource, downloadSource } from "./download-source.js";

const HEARTBEAT_MS = 5000;
const ANSWER_MS = 20_000;
const RETRY_MS = 500;
const GIVE_UP_MS = 30_000;
const FIRST_TAB_MS = 3000;
/** A dying browser hangs up a moment before its process ends. */
const EXIT_MS = 500;

/** One stretch of being connected. */
export interface Contact {
  browser: RunningBrowser;
  connection: ViewerConnection;
}

/** The way to one browser, mended whenever it drops. */
export class BrowserLink extends EventEmitter<{ dropped: []; ended: [PspError] }> {
  contact: Contact | undefined;
  readonly downloads: DownloadSource;
  #browser: RunningBrowser | undefined;
  readonly #over = new AbortController();
  #closing: Promise<void> | undefined;

  constructor(readonly remote: ProvidedBrowser) {
    super();
    this.downloads = downloadSource(remote);
  }

  /** Aborts when the link is closed. */
  get signal(): AbortSignal {
    return this.#over.signal;
  }

  async connect(signal: AbortSignal): Promise<Contact> {
    await this.#browser?.close();
    const again = this.#browser && (await this.remote.reconnect?.(signal));
    this.#browser = again ?? lendBrowser(this.remote);
    if (this.signal.aborted) await this.#browser.close();
    const browser = this.#browser;
    const connection = await browser.connect();
    await ensureTab(connection);
    this.contact = { browser, connection };
    return this.contact;
  }

  /** From now on a drop is mended, and `resume` takes up the work on the new contact. */
  async keepUp(resume: (contact: Contact) => Promise<void>): Promise<void> {
    while (this.contact) {
      await untilDropped(this.contact.connection);
      this.contact = undefined;
      if (this.signal.aborted) return;
      this.emit("dropped");
      const ended = await this.#mend(resume);
      if (this.signal.aborted) return;
      if (ended) return void this.emit("ended", ended);
    }
  }

  /** Also ends the browser, where that is the provider's way. */
  close(): Promise<void> {
    this.#over.abort();
    this.#closing ??= this.remote
      .close()
      .finally(() => this.#browser?.close())
      .finally(this.downloads.close);
    return this.#closing;
  }

  async #mend(resume: (contact: Contact) => Promise<void>): Promise<PspError | undefined> {
    for (const deadline = Date.now() + GIVE_UP_MS; Date.now() < deadline && !this.signal.aborted; ) {
      const ended = await whyEnded(this.remote);
      if (ended) return ended;
      try {
        await resume(await this.connect(this.signal));
        return undefined;
      } catch {
        this.contact = undefined;
        await delay(RETRY_MS);
      }
    }
    const message = `The browser has not answered for ${GIVE_UP_MS / 1000} s.`;
    return new PspError("browser_disconnected", message, "Check the network, and that the browser runs.");
  }
}

function whyEnded(browser: ProvidedBrowser): Promise<PspError | undefined> {
  if (browser.whyEnded) return browser.whyEnded();
  const ended = new PspError("browser_disconnected", "The browser closed or crashed.", "Start a new one.");
  return Promise.race([browser.exited.then(() => ended), delay(EXIT_MS, undefined)]);
}

/** A browser that has just started answers before it has its first tab, and some open none. */
async function ensureTab(connection: ViewerConnection): Promise<void> {
  const deadline = Date.now() + FIRST_TAB_MS;
  // The last look comes after the deadline, so a pause in this process cannot cause a second tab.
  for (let late = false; !late; await delay(20)) {
    late = Date.now() >= deadline;
    const { targetInfos } = await connection.send("Target.getTargets");
    if (targetInfos.some(({ type }) => type === "page")) return;
  }
  await connection.send("Target.createTarget", { url: "about:blank" });
}

/** A network that goes away closes no socket, so the browser is asked now and then. */
async function untilDropped(connection: ViewerConnection): Promise<void> {
  const heartbeat = setInterval(() => {
    connection
      .send("Browser.getVersion", undefined, ANSWER_MS)
      .catch((error: unknown) => (hasCode(error, "timeout") ? connection.close() : undefined));
  }, HEARTBEAT_MS);
  await connection.closed;
  clearInterval(heartbeat);
}
