import { connectCdp } from "../../driver/cdp/connect.js";
import { ignoreGone } from "../../driver/cdp/session.js";
import { SharedBrowser } from "../../viewer/share.js";
import { trackTabs } from "../../viewer/tabs.js";
import type { BrowserEndpoint } from "../browsers/browsers.js";

/** A viewer that is back within this finds its tabs' order and their open dialogs as they were. */
const LINGER_MS = 15_000;

interface Stage {
  ready: Promise<{ shared: SharedBrowser; close(): Promise<void> }>;
  users: number;
  timer?: NodeJS.Timeout;
}

/** This replica's connections to the browsers that are being viewed, one to each. */
export class Stages {
  readonly #stages = new Map<string, Stage>();

  /** Keeps the connection for the length of `work`. `reach` is called only if there is none yet. */
  async using(
    id: string,
    reach: () => Promise<BrowserEndpoint>,
    work: (shared: SharedBrowser) => Promise<void>,
  ): Promise<void> {
    const stage = this.#stages.get(id) ?? this.#open(id, reach);
    clearTimeout(stage.timer);
    stage.users++;
    try {
      await work((await stage.ready).shared);
    } finally {
      if (--stage.users === 0) stage.timer = setTimeout(() => this.#close(id, stage), LINGER_MS).unref();
    }
  }

  /** For a browser that another replica now shows. */
  async release(id: string): Promise<void> {
    const stage = this.#stages.get(id);
    if (stage) await this.#close(id, stage);
  }

  #open(id: string, reach: () => Promise<BrowserEndpoint>): Stage {
    const gone = (): void => void this.#close(id, stage);
    const stage: Stage = { users: 0, ready: reach().then((endpoint) => connect(endpoint, gone)) };
    stage.ready.catch(gone);
    this.#stages.set(id, stage);
    return stage;
  }

  async #close(id: string, stage: Stage): Promise<void> {
    if (this.#stages.get(id) === stage) this.#stages.delete(id);
    await stage.ready.then(({ close }) => close()).catch(ignoreGone);
  }
}

async function connect(endpoint: BrowserEndpoint, onGone: () => void): Stage["ready"] {
  try {
    const connection = await connectCdp(new URL(endpoint.wsUrl));
    const shared = new SharedBrowser(await trackTabs(connection));
    void connection.closed.then(() => {
      shared.end("The browser has closed.");
      onGone();
    });
    return { shared, close: endpoint.close };
  } catch (error) {
    await endpoint.close();
    throw error;
  }
}
