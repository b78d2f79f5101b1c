import { disconnected } from "./rpc.js";

export interface OpenedPage {
  id: string;
  close(): Promise<void>;
  /** Gives the page up: it stays open when the driver closes. */
  keep(): void;
}

/** The pages that PSP opens in a browser, tracked so that none is ever left behind. */
export class OpenedPages {
  readonly #closers = new Set<() => Promise<void>>();
  readonly #ids = new Set<string>();
  #closing = false;

  constructor(private readonly closePage: (id: string) => Promise<unknown>) {}

  owns(id: string): boolean {
    return this.#ids.has(id);
  }

  /** `create` gives the new page's id. */
  async add(create: () => Promise<string>): Promise<OpenedPage> {
    if (this.#closing) throw disconnected();
    const created = create();
    let closed: Promise<void> | undefined;
    const close = (): Promise<void> =>
      (closed ??= created
        .then(this.closePage)
        // It never opened, or has gone already.
        .catch(() => {})
        .then(() => void this.#closers.delete(close)));
    this.#closers.add(close);
    const id = await created;
    this.#ids.add(id);
    const keep = (): void => {
      this.#closers.delete(close);
      this.#ids.delete(id);
    };
    return { id, close, keep };
  }

  async closeAll(): Promise<void> {
    this.#closing = true;
    await Promise.all([...this.#closers].map((close) => close()));
  }
}
