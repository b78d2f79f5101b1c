import type { BrowsingContext } from "webdriver-bidi-protocol";
import { ignoreGone } from "../cdp/session.js";
import { disconnected } from "../rpc.js";
import type { BidiConnection } from "./connection.js";

const CLOSE_TIMEOUT_MS = 10_000;

export interface OwnTab {
  context: string;
  close(): Promise<void>;
  /** Gives the tab up: it stays open when the driver closes. */
  keep(): void;
}

/** The tabs that PSP opens in a container, tracked so that none is ever left behind. */
export class OwnTabs {
  readonly #open = new Set<() => Promise<void>>();
  readonly #ids = new Set<string>();
  #closing = false;

  constructor(
    private readonly connection: BidiConnection,
    private readonly userContext: string,
  ) {}

  owns(context: string): boolean {
    return this.#ids.has(context);
  }

  /** Firefox has no hidden pages, so the nearest thing is a tab in the background. */
  async open(background: boolean): Promise<OwnTab> {
    if (this.#closing) throw disconnected();
    const created = this.connection.send("browsingContext.create", {
      type: "tab" as BrowsingContext.CreateType,
      userContext: this.userContext,
      background,
    });
    let closing: Promise<void> | undefined;
    const close = (): Promise<void> =>
      (closing ??= created
        .then(({ context }) => this.connection.send("browsingContext.close", { context }, CLOSE_TIMEOUT_MS))
        .catch(ignoreGone)
        .then(() => void this.#open.delete(close)));
    this.#open.add(close);
    const { context } = await created;
    this.#ids.add(context);
    const keep = (): void => {
      this.#open.delete(close);
      this.#ids.delete(context);
    };
    return { context, close, keep };
  }

  async closeAll(): Promise<void> {
    this.#closing = true;
    await Promise.all([...this.#open].map((close) => close()));
  }
}
