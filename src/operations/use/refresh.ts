import { PspError } from "../../base/errors.js";
import type { Status } from "../../contract/manifest.js";
import type { Host } from "../options.js";
import { type BrowserJar, browserJars } from "./browser-jar.js";
import { Cycle } from "./cycle.js";
import { isDoubted } from "./examine.js";
import type { JarKind } from "./jar.js";
import type { UseOptions } from "./options.js";
import { checkPageUrl, sitePage } from "./site-page.js";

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
  #warm: { jar: BrowserJar; savedAt?: string } | undefined;

  /** With `stayWarm` the browser is kept between rounds, though the lease is not. */
  constructor(
    private readonly name: string,
    private readonly options: RefreshOptions & { stayWarm?: boolean },
    private readonly host: Host,
  ) {
    checkPageUrl(options.url);
  }

  /** Loads a real page, so that the site and its scripts renew their tokens, and writes back. */
  async refresh(): Promise<Refreshed> {
    const cycle = await Cycle.start(
      this.name,
      this.#jars(),
      { ...this.options, purpose: "refresh" },
      this.host,
    );
    const { held, jar } = cycle;
    // A kept profile can be open in only one browser, and the next holder will need it.
    const keepJar = Boolean(this.options.stayWarm && !held.stored.setup.profilePath);
    try {
      await this.#load(cycle);
    } finally {
      this.#warm = keepJar ? { jar } : undefined;
      await cycle.finish({ keepJar, unattended: true });
      // A page that met an outage may have dropped a token which the store has kept.
      if (this.#warm && !isDoubted(held.stored.health)) this.#warm.savedAt = held.stored.record.savedAt;
    }
    const { record, health } = held.stored;
    return { name: record.name, status: health.status, revision: record.revision };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#warm?.jar.close();
    this.#warm = undefined;
  }

  #jars(): JarKind<BrowserJar> {
    const { signal, onProgress } = this.options;
    const fresh = browserJars({ headless: true, tabs: "none", signal, onProgress }, this.host);
    return {
      live: true,
      open: async (stored) => {
        const warm = this.#warm;
        this.#warm = undefined;
        if (warm?.savedAt === stored.record.savedAt && !warm.jar.gone?.aborted) return warm.jar;
        await warm?.jar.close();
        return fresh.open(stored);
      },
    };
  }

  async #load({ held, jar }: Cycle<BrowserJar>): Promise<void> {
    const url = this.options.url ?? sitePage(held.stored);
    // A browser probe is just such a visit: unseen, with the session's sessionStorage, until the page is quiet.
    const answer = await jar.runners?.browser?.(
      { kind: "browser", method: "GET", url },
      {
        session: () => held.stored.session,
        timeoutMs: PAGE_TIMEOUT_MS,
        beforeRequest: () => held.lease.assertHeld(),
        save: async () => {},
      },
    );
    if (answer && "status" in answer && answer.status < 500) return;
    const why = answer && "failure" in answer ? answer.failure : `The site answered ${answer?.status}.`;
    throw new PspError(
      "site_unreachable",
      `The page on ${new URL(url).origin} did not load. ${why}`,
      "Check the network, or give another page with --url.",
    );
  }
}
