import type { AppContext } from "../app/context.js";
import { PspError } from "../base/errors.js";
import { inBrowser, type LiveBrowser } from "../checkout/browser-session.js";
import { Checkout } from "../checkout/checkout.js";
import type { LiveSessionKind } from "../checkout/live-session.js";
import type { UseOptions } from "../checkout/options.js";
import { isDoubted } from "../checkout/probe.js";
import type { Status } from "../contract/manifest.js";
import { checkPageUrl, sitePage } from "../named/site-page.js";
import { localProvider } from "../providers/local.js";

const PAGE_TIMEOUT_MS = 30_000;

export interface RefreshOptions extends UseOptions {
  /** The page to load. By default, one on the site that the session is for. */
  url?: string;
}

export interface Refreshed {
  name: string;
  status: Status;
  revision: number;
}

/** Refreshes one session, once or many times. */
export class Refresher implements AsyncDisposable {
  /** A browser with no page open, and the save that it still holds exactly, if it does. */
  #warm: { live: LiveBrowser; savedAt?: string } | undefined;

  /** With `stayWarm` the browser is kept between rounds, though the lease is not. */
  constructor(
    private readonly name: string,
    private readonly options: RefreshOptions & { stayWarm?: boolean },
    private readonly app: AppContext,
  ) {
    checkPageUrl(options.url);
  }

  /** Loads a real page, so that the site and its scripts renew their tokens, and writes back. */
  async refresh(): Promise<Refreshed> {
    const checkout = await Checkout.start(
      this.name,
      this.#browsers(),
      { ...this.options, purpose: "refresh" },
      this.app,
    );
    const { leased, live } = checkout;
    // A kept profile can be open in only one browser, and the next holder will need it.
    const keepOpen = Boolean(this.options.stayWarm && !leased.stored.setup.profilePath);
    try {
      await this.#load(checkout);
    } finally {
      this.#warm = keepOpen ? { live } : undefined;
      await checkout.finish({ keepOpen, unattended: true });
      // A page that met an outage may have dropped a token which the store has kept.
      if (this.#warm && !isDoubted(leased.stored.health)) this.#warm.savedAt = leased.stored.record.savedAt;
    }
    const { record, health } = leased.stored;
    return { name: record.name, status: health.status, revision: record.revision };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#warm?.live.close();
    this.#warm = undefined;
  }

  #browsers(): LiveSessionKind<LiveBrowser> {
    const { signal, onProgress } = this.options;
    const fresh = inBrowser(localProvider({ headless: true }, this.app), {
      tabs: "none",
      signal,
      onProgress,
    });
    return {
      canProbe: true,
      open: async (stored) => {
        const warm = this.#warm;
        this.#warm = undefined;
        if (warm?.savedAt === stored.record.savedAt && !warm.live.gone?.aborted) return warm.live;
        await warm?.live.close();
        return fresh.open(stored);
      },
    };
  }

  async #load({ leased, live }: Checkout<LiveBrowser>): Promise<void> {
    const url = this.options.url ?? sitePage(leased.stored);
    // A browser probe is just such a visit: unseen, with the session's sessionStorage, until the page is quiet.
    const answer = await live.runner(
      { kind: "browser", method: "GET", url },
      {
        session: () => leased.stored.session,
        timeoutMs: PAGE_TIMEOUT_MS,
        beforeRequest: () => leased.lease.assertHeld(),
        save: async () => {},
      },
    );
    if ("status" in answer && answer.status < 500) return;
    const why = "failure" in answer ? answer.failure : `The site answered ${answer.status}.`;
    throw new PspError(
      "site_unreachable",
      `The page on ${new URL(url).origin} did not load. ${why}`,
      "Check the network, or give another page with --url.",
    );
  }
}
