import { hasCode } from "../../base/errors.js";
import { disconnected } from "../rpc.js";
import { type BrowserSession, ignoreGone, type TargetSession } from "./session.js";

const CLOSE_TIMEOUT_MS = 3000;

export interface OwnPage {
  session: TargetSession;
  close(): Promise<void>;
  /** Gives the page up: it stays open when the driver closes. */
  keep(): void;
}

/** The pages that PSP opens in a browser context, tracked so that none is ever left behind. */
export class OwnPages {
  readonly #open = new Set<Promise<string>>();
  readonly #ids = new Set<string>();
  #closing = false;

  constructor(
    private readonly browser: BrowserSession,
    private readonly browserContextId: string | undefined,
  ) {}

  owns(targetId: string): boolean {
    return this.#ids.has(targetId);
  }

  /** A hidden page has no tab, leaves no history, and ends with PSP's connection. */
  async open(kind: "hidden" | "background" | "tab"): Promise<OwnPage> {
    if (this.#closing) throw disconnected();
    const created = this.#create(kind);
    this.#open.add(created);
    const targetId = await created;
    this.#ids.add(targetId);
    return {
      session: await this.browser.attach(targetId),
      close: () => this.#close(created),
      keep: () => {
        this.#open.delete(created);
        this.#ids.delete(targetId);
      },
    };
  }

  async closeAll(): Promise<void> {
    this.#closing = true;
    await Promise.all([...this.#open].map((created) => this.#close(created)));
  }

  async #create(kind: "hidden" | "background" | "tab"): Promise<string> {
    const params = {
      url: "about:blank",
      browserContextId: this.browserContextId,
      background: kind !== "tab",
    };
    try {
      return (
        await this.browser.send("Target.createTarget", { ...params, hidden: kind === "hidden" || undefined })
      ).targetId;
    } catch (error) {
      // Some browsers have no hidden pages, or none while they have no window.
      if (kind !== "hidden" || !hasCode(error, "browser_error")) throw error;
      return this.#create("background");
    }
  }

  async #close(created: Promise<string>): Promise<void> {
    await created.then((targetId) => closeTarget(this.browser, targetId), ignoreGone);
    this.#open.delete(created);
  }
}

/** `Target.closeTarget` answers before the page has gone, and is ignored while a navigation commits. */
export async function closeTarget(browser: BrowserSession, targetId: string): Promise<void> {
  const deadline = Date.now() + CLOSE_TIMEOUT_MS;
  try {
    for (let pause = 2; Date.now() < deadline; pause *= 2) {
      await browser.send("Target.closeTarget", { targetId }, CLOSE_TIMEOUT_MS);
      await new Promise((resume) => setTimeout(resume, Math.min(pause, 50)));
    }
  } catch {
    // The browser no longer knows the target.
  }
}
