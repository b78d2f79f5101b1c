import type { TabCommand, TabList } from "../contract/live-view.js";
import type { BrowserSession } from "../driver/cdp/session.js";
import type { LiveTab } from "./tab.js";

/** A connection from `connectCdp` that nothing else uses, since the viewer attaches to every tab on it. */
export type ViewerConnection = Required<BrowserSession>;

export interface TabsOptions {
  /** Lets addresses such as file: and chrome: through. Only for a browser that is the viewer's own. */
  anyScheme?: boolean;
  /** Where words that are no address go, with `%s` in their place. */
  searchUrl?: string;
}

/** From `await trackTabs(connection, options)` in tabs.ts. It lasts until the connection is closed. */
export interface Tabs {
  list(): TabList;
  /** A pop-up becomes the active tab, and its opener does when it closes. Returns the function that stops. */
  onChange(listener: (list: TabList) => void): () => void;
  /** Rejects with a `PspError`. It does not wait for a page to load. */
  run(command: TabCommand): Promise<void>;
  /** For the relay. */
  active(): LiveTab | undefined;
  /** For the relay: whether a person is there to answer. */
  attend(attended: boolean): void;
}

export interface RelayOptions {
  /**
   * A program may be driving the browser too. Frames then have one pixel for each CSS pixel, since
   * drawing the page larger would move where that program's clicks land.
   */
  automated?: boolean;
}

/**
 * From `startRelay(tabs, channel, options)` in relay.ts. It shows the active tab, so
 * `tabs.run({ action: "activate", id })` switches it. One relay at a time for each `Tabs`.
 */
export interface Relay {
  /** Stops the stream, and gives the tab its own size back. */
  close(): Promise<void>;
}
