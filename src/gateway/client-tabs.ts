import type { Protocol } from "devtools-protocol";
import type { BrowserSession } from "../driver/cdp/session.js";

export type TargetFacts = Pick<Protocol.Target.TargetInfo, "targetId" | "type" | "openerId">;

// A hidden page is "other". A "tab" wraps a page, under an id of its own.
const TAB_TYPES = ["page", "tab", "other"];

/** Decides which of a browser's tabs one program may see. */
export class ClientTabs {
  readonly #own = new Set<string>();
  readonly #verdicts = new Map<string, Promise<boolean>>();
  readonly #opening = new Set<Promise<unknown>>();

  constructor(
    private readonly control: BrowserSession,
    private readonly common: readonly string[],
  ) {}

  own(): string[] {
    return [...this.#own];
  }

  add(targetId: string): void {
    this.#own.add(targetId);
  }

  /** The browser announces a new tab before it says whose request opened it, so verdicts wait for this. */
  expect(opening: Promise<unknown>): void {
    this.#opening.add(opening);
    void opening.finally(() => this.#opening.delete(opening));
  }

  shows({ targetId, type }: TargetFacts): Promise<boolean> {
    if (!TAB_TYPES.includes(type)) return Promise.resolve(true);
    // A target that cannot be asked about has closed, and need not be shown.
    if (!this.#verdicts.has(targetId))
      this.#verdicts.set(
        targetId,
        this.#decide(targetId, type).catch(() => false),
      );
    return this.#verdicts.get(targetId) as Promise<boolean>;
  }

  /** For events that give only an id. */
  async hides(targetId: string): Promise<boolean> {
    return (await this.#verdicts.get(targetId)) === false;
  }

  async #decide(targetId: string, type: string): Promise<boolean> {
    await Promise.all(this.#opening);
    if (this.#own.has(targetId) || this.common.includes(targetId)) return true;
    if (type === "tab") return this.shows(await this.#pageIn(targetId));
    const { openerId } = (await this.control.send("Target.getTargetInfo", { targetId })).targetInfo;
    if (openerId === undefined || !(await this.shows({ targetId: openerId, type: "page" }))) return false;
    if (this.#own.has(openerId)) this.add(targetId);
    return true;
  }

  async #pageIn(tabId: string): Promise<TargetFacts> {
    const tab = await this.control.attach(tabId);
    let page: TargetFacts | undefined;
    tab.on("Target.attachedToTarget", ({ targetInfo }) => {
      page ??= targetInfo;
    });
    await tab
      .send("Target.setAutoAttach", { autoAttach: true, waitForDebuggerOnStart: false, flatten: true })
      .finally(tab.detach);
    if (!page) throw new RangeError("The tab has no page.");
    return page;
  }
}
