import { EventEmitter } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import type { Protocol } from "devtools-protocol";
import { hasCode } from "../base/errors.js";
import type { Tab } from "../contract/live-view.js";
import { type CdpSession, ignoreGone } from "../driver/cdp/session.js";
import type { PageEvent } from "../page/live/api.js";
import { isWebPage } from "./address.js";
import { loadFavicon } from "./favicon.js";
import { DIALOG_MS, type FrameScript } from "./frame-script.js";
import { Frames, type ViewerConnection } from "./frames.js";
import { Questions } from "./questions.js";

interface Events {
  change: [];
  crash: [];
  question: [];
  pageEvent: [PageEvent];
}

/** One tab of the browser, followed from its first request. */
export class LiveTab extends EventEmitter<Events> {
  readonly id: string;
  readonly openerId: string | undefined;
  readonly questions: Questions = new Questions(() => this.emit("question"));
  readonly frames: Frames;
  state: Tab;
  /** Its session takes no more commands. */
  crashed = false;
  #icon = "";

  constructor(
    connection: ViewerConnection,
    readonly session: CdpSession,
    { targetId: id, openerId, title, url }: Protocol.Target.TargetInfo,
  ) {
    super();
    this.id = id;
    this.openerId = openerId;
    this.state = { id, title, url, loading: false, canGoBack: false, canGoForward: false, failed: false };
    this.frames = new Frames(connection, this.questions, (pageEvent, script) =>
      this.#onPageEvent(pageEvent, script),
    );
  }

  /** Lets a new tab run. */
  start(): void {
    const { session, id, questions } = this;
    questions.followDialogs(session);
    questions.followAuthentication(session);
    session.on("Inspector.targetCrashed", () => {
      this.crashed = true;
      questions.withdraw("alert", "confirm", "prompt", "beforeunload", "auth", "files", "select");
      this.update({ loading: false, failed: true, canGoBack: false, canGoForward: false });
      this.emit("crash");
    });
    session.on("Page.frameStartedLoading", ({ frameId }) => frameId === id && this.update({ loading: true }));
    session.on("Page.frameStoppedLoading", ({ frameId }) => {
      if (frameId !== id) return;
      questions.withdraw("auth");
      this.update({ loading: false });
      this.#readAddress();
      this.#readHistory();
    });
    session.on("Page.frameNavigated", ({ frame }) => frame.id === id && this.#navigated(frame));
    session.on("Page.navigatedWithinDocument", ({ frameId, url }) => {
      if (frameId !== id) return;
      this.update({ url });
      this.#readHistory();
    });
    this.frames.follow({ id, session });
    this.#readAddress();
    this.#readHistory();
  }

  /** While a viewer is there to answer, a request for a password waits for it. */
  setViewerPresent(present: boolean): void {
    const patterns = [{ resourceType: "Document" as const }];
    const sent = present
      ? this.session.send("Fetch.enable", { patterns, handleAuthRequests: true })
      : this.session.send("Fetch.disable");
    sent.catch(ignoreGone);
    if (!present) this.questions.withdraw("auth", "files", "select");
  }

  update(change: Partial<Tab>): void {
    if (Object.entries(change).every(([name, value]) => this.state[name as keyof Tab] === value)) return;
    this.state = { ...this.state, ...change };
    this.emit("change");
  }

  /** The reply comes only with the page, and a failure shows in the page itself. */
  navigate(url: string): void {
    this.#dismissQuestion();
    this.session.send("Page.navigate", { url, transitionType: "typed" }, DIALOG_MS).catch(ignoreGone);
  }

  reload(ignoreCache: boolean | undefined): void {
    this.#dismissQuestion();
    this.session.send("Page.reload", { ignoreCache }, DIALOG_MS).catch(ignoreGone);
  }

  async go(step: 1 | -1): Promise<void> {
    const { entries, currentIndex } = await this.#history();
    const entry = entries[currentIndex + step];
    if (!entry || !isWebPage(entry.url)) return;
    this.#dismissQuestion();
    await this.session.send("Page.navigateToHistoryEntry", { entryId: entry.id });
  }

  /** As in the browser, going elsewhere dismisses what the page was asking. */
  #dismissQuestion(): void {
    const asked = this.questions.current;
    if (asked) this.questions.answer(asked.id, { accept: false }).catch(ignoreGone);
  }

  #navigated(frame: Protocol.Page.Frame): void {
    const { url: next, failed } = addressOf(frame);
    const sameSite = next.split("/", 3)[2] === this.state.url.split("/", 3)[2];
    this.#icon = "";
    this.questions.withdraw("files", "select");
    const favicon = sameSite ? this.state.favicon : undefined;
    this.update({ url: next, title: "", favicon, failed });
    this.#readHistory();
  }

  #onPageEvent(pageEvent: PageEvent, script: FrameScript): void {
    if (pageEvent.type === "select") this.questions.askChoice(script, pageEvent.list).catch(ignoreGone);
    else if (pageEvent.type !== "head") this.emit("pageEvent", pageEvent);
    else if (this.frames.scripts.get(this.id) === script) {
      this.update({ title: pageEvent.title });
      if (pageEvent.icon !== this.#icon) void this.#loadIcon(pageEvent.icon);
    }
  }

  async #loadIcon(url: string): Promise<void> {
    this.#icon = url;
    const favicon = await loadFavicon(this.session, this.id, url);
    if (this.#icon === url) this.update({ favicon });
  }

  /** A page that arrives before `Page.enable` has been answered is never announced. */
  #readAddress(): void {
    this.session.send("Page.getFrameTree", undefined, DIALOG_MS).then(({ frameTree: { frame } }) => {
      // Before its first page, a tab has no address of its own.
      if (URL.canParse(frame.url)) this.update(addressOf(frame));
    }, ignoreGone);
  }

  #readHistory(): void {
    this.#history().then(
      ({ entries, currentIndex }) =>
        this.update({ canGoBack: currentIndex > 0, canGoForward: currentIndex < entries.length - 1 }),
      ignoreGone,
    );
  }

  /** The browser refuses for a moment while one page takes over from another. */
  async #history(tries = 10): Promise<Protocol.Page.GetNavigationHistoryResponse> {
    try {
      return await this.session.send("Page.getNavigationHistory");
    } catch (error) {
      if (tries === 0 || !hasCode(error, "browser_error")) throw error;
      await delay(50);
      return this.#history(tries - 1);
    }
  }
}

function addressOf({
  url,
  urlFragment = "",
  unreachableUrl,
}: Protocol.Page.Frame): Pick<Tab, "url" | "failed"> {
  return { url: unreachableUrl ?? url + urlFragment, failed: unreachableUrl !== undefined };
}
