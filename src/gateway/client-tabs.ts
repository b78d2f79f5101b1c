import { AUTO_ATTACH, type BrowserSession } from "../driver/cdp/session.js";
import type { TargetView } from "./hiding.js";
import type { Stage, TargetFacts } from "./stage.js";

// A hidden page is "other". A "tab" wraps a page, under an id of its own.
const TAB_TYPES = ["page", "tab", "other"];

/** Decides which of a browser's tabs one program may see. */
export class ClientTabs implements TargetView {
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

  /** Learns of the tabs that a connection opens. */
  stage(): Stage {
    return {
      command: ({ method }) => {
        if (method !== "Target.createTarget") return undefined;
        let answered = (): void => {};
        this.expect(
          new Promise<void>((resolve) => {
            answered = resolve;
          }),
        );
        return {
          onReply: (reply) => {
            if (reply.result?.targetId) this.add(reply.result.targetId);
            answered();
            return reply;
          },
        };
      },
    };
  }

  shows({ targetId, type }: TargetFacts, nested = false): Promise<boolean> {
    if (nested || !TAB_TYPES.includes(type)) return Promise.resolve(true);
    // A target that cannot be asked about has closed, and need not be shown.
    const verdict = this.#verdicts.get(targetId) ?? this.#decide(targetId, type).catch(() => false);
    this.#verdicts.set(targetId, verdict);
    return verdict;
  }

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
      .send("Target.setAutoAttach", { ...AUTO_ATTACH, waitForDebuggerOnStart: false })
      .finally(tab.detach);
    if (!page) throw new RangeError("The tab has no page.");
    return page;
  }
}
