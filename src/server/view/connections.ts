import { ignoreGone } from "../../driver/cdp/session.js";
import { closeOnFailure } from "../../system/cleanup.js";
import type { ViewerConnection } from "../../viewer/frames.js";
import { SharedBrowser } from "../../viewer/share.js";
import { trackTabs } from "../../viewer/tabs.js";

/** A viewer that is back within this finds its tabs' order and their open dialogs as they were. */
const LINGER_MS = 15_000;

interface Connection {
  ready: Promise<{ shared: SharedBrowser; close(): Promise<void> }>;
  users: number;
  timer?: NodeJS.Timeout;
}

/** This replica's connections to the browsers that are being viewed, one to each. */
export class BrowserConnections {
  readonly #connections = new Map<string, Connection>();

  /** Keeps the connection for the length of `work`. `reach` is called only if there is none yet. */
  async using(
    id: string,
    reach: () => Promise<ViewerConnection>,
    work: (shared: SharedBrowser) => Promise<void>,
  ): Promise<void> {
    const connection = this.#connections.get(id) ?? this.#open(id, reach);
    clearTimeout(connection.timer);
    connection.users++;
    try {
      await work((await connection.ready).shared);
    } finally {
      if (--connection.users === 0)
        connection.timer = setTimeout(() => this.#close(id, connection), LINGER_MS).unref();
    }
  }

  /** For a browser that another replica now shows. */
  async release(id: string): Promise<void> {
    const connection = this.#connections.get(id);
    if (connection) await this.#close(id, connection);
  }

  #open(id: string, reach: () => Promise<ViewerConnection>): Connection {
    const gone = (): void => void this.#close(id, connection);
    const connection: Connection = { users: 0, ready: reach().then((session) => share(session, gone)) };
    connection.ready.catch(gone);
    this.#connections.set(id, connection);
    return connection;
  }

  async #close(id: string, connection: Connection): Promise<void> {
    if (this.#connections.get(id) === connection) this.#connections.delete(id);
    await connection.ready.then(({ close }) => close()).catch(ignoreGone);
  }
}

async function share(connection: ViewerConnection, onGone: () => void): Connection["ready"] {
  return closeOnFailure(connection, async () => {
    const shared = new SharedBrowser(await trackTabs(connection));
    void connection.closed.then(() => {
      shared.end("The browser has closed.");
      onGone();
    });
    return { shared, close: connection.close };
  });
}
