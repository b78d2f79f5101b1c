import type { PspError } from "../base/errors.js";
import type { Report } from "../base/report.js";
import type { LoginSetup } from "../contract/setup.js";
import { ignoreGone } from "../driver/cdp/session.js";
import { disconnected } from "../driver/rpc.js";
import { Cycle } from "../operations/use/cycle.js";
import { leaseLost } from "../store/errors.js";
import type { StoredSession } from "../store/store.js";
import type { Board } from "./board.js";
import type { Context } from "./context.js";
import type { Downloads } from "./downloads.js";
import { WindowJar } from "./jar.js";
import { BrowserLink, type Contact } from "./link.js";
import { describeSession, firstPage, storeBrowser } from "./sessions.js";
import { Strip } from "./strip.js";

/** The height of the window's own bars. */
const BARS_PX = 110;

let lastView = 0;

/** One browser in one window, from its start to its end, and the named session that it holds. */
export class Visit {
  readonly strip: Strip;
  link: BrowserLink | undefined;
  #cycle: Cycle<WindowJar> | undefined;
  readonly #over = new AbortController();

  constructor(
    private readonly context: Context,
    private readonly board: Board,
    private readonly downloads: Downloads,
    private readonly onEnded: (why: PspError) => void,
  ) {
    this.strip = new Strip(board);
    if (context.config.nativeView)
      this.strip.onActivate = (id) => void this.#showNative(id).catch(board.fail);
  }

  get name(): string | undefined {
    return this.#cycle?.held.stored.record.name;
  }

  /** The caller calls `finish`, also if this throws. */
  async start(name: string | undefined): Promise<void> {
    if (name === undefined) await this.#startBrowser({ probes: [] });
    else await this.#hold(name, (jar, { setup }) => this.#fill(jar, setup));
    const { link } = this;
    if (!link?.contact) throw disconnected();
    await this.#show(link, link.contact);
    await this.#showFirstPage().catch(this.board.fail);
    link.on("ended", this.onEnded).on("dropped", () => {
      this.strip.detach();
      this.board.set({ connection: { status: "reconnecting" } });
    });
    void link.keepUp(async (contact) => {
      await this.#cycle?.jar.adopt(contact.wsUrl);
      await this.#show(link, contact);
    });
  }

  /** Gives up a start that is under way. */
  cancel(): void {
    this.#over.abort();
  }

  async save(name: string, replace: boolean | undefined): Promise<void> {
    const wsUrl = this.link?.contact?.wsUrl;
    if (!wsUrl) throw disconnected();
    if (this.#cycle && name === this.name) {
      await this.#cycle.save();
      if (this.#cycle.awaitingLogin) this.#inform(`Nothing was saved, since ${name} is still logged out.`);
      return;
    }
    const { visited } = this.strip;
    this.#tellLosses(await storeBrowser(wsUrl, { name, replace, visited }, this.context.host), "saved");
    const earlier = this.#cycle;
    this.#cycle = undefined;
    if (earlier) earlier.jar.onClose = undefined;
    await earlier?.abandon();
    await this.#hold(name, (jar) => jar.adopt(wsUrl));
  }

  /** Shows who the window is logged in as. */
  publish(): void {
    const cycle = this.#cycle;
    const current = cycle && describeSession({ record: cycle.held.stored.record, health: cycle.health });
    this.board.set({ profile: { ...this.board.state.profile, current } });
  }

  /** Saves, and lets go of the browser and the lease. Throws if the state was not written back. */
  async finish(): Promise<void> {
    this.cancel();
    this.link?.removeAllListeners();
    this.strip.detach();
    try {
      await this.downloads.collected();
      await this.#cycle?.finish();
    } finally {
      await this.link?.close();
    }
  }

  async #startBrowser(setup: LoginSetup): Promise<Contact> {
    const { provider, preferences } = this.context;
    const { width, height } = preferences.placement;
    const { signal } = this.#over;
    // A login script that has just run makes this the second browser.
    await this.link?.close();
    const remote = await provider({
      setup,
      signal,
      viewport: { width, height: height - BARS_PX },
      onStep: this.#step,
      onNotice: (notice) => this.board.notify(notice),
    });
    this.link = new BrowserLink(remote);
    return this.link.connect(signal);
  }

  async #fill(jar: WindowJar, setup: LoginSetup): Promise<void> {
    const { wsUrl, connection } = await this.#startBrowser(setup);
    const borrowed = this.context.config.provider === "cdp";
    if (borrowed && (await connection.send("Storage.getCookies", {})).cookies.length > 0)
      this.#inform("This browser was not empty. The session is added to what it holds.");
    this.#step("Restoring the session…");
    await jar.fill(wsUrl);
    this.#tellLosses(jar.report, "restored");
    this.#step("Checking the login…");
  }

  async #hold(name: string, attach: (jar: WindowJar, stored: StoredSession) => Promise<void>): Promise<void> {
    const { config, host } = this.context;
    const { signal } = this.#over;
    const [local, keepIdentity] = [config.provider === "local", config.provider === "browserbase"];
    const borrowed = config.provider === "cdp";
    const open = async (stored: StoredSession): Promise<WindowJar> => {
      const jar = new WindowJar(
        stored,
        { signal, local, borrowed, keepIdentity, visited: this.strip.visited },
        host,
      );
      await attach(jar, stored);
      return jar;
    };
    const onNotice = (message: string): void => {
      this.context.say(message);
      // The profile button already says that a login is unchecked, and the page that the browser is away.
      if (this.#cycle && this.link?.contact) this.#inform(message);
    };
    const how = { purpose: "desktop", waitMs: 0, allowLoggedOut: true, allowExpired: config.allowExpired };
    const cycle = await Cycle.start(name, { live: true, open }, { ...how, signal, onNotice }, host);
    cycle.jar.onClose = async () => this.link?.close();
    cycle.signal.addEventListener("abort", () => this.#cycle === cycle && this.onEnded(leaseLost(name)));
    this.#cycle = cycle;
    this.publish();
  }

  async #show({ remote }: BrowserLink, { connection }: Contact): Promise<void> {
    await this.downloads.follow(connection, remote).catch(this.board.fail);
    await this.strip.attach(connection);
    if (this.#over.signal.aborted) return this.strip.detach();
    if (!this.context.config.nativeView) this.board.set({ view: { kind: "screencast", id: ++lastView } });
    this.board.set({ connection: { status: "connected" } });
  }

  async #showNative(tabId: string): Promise<void> {
    const url = await this.link?.remote.liveViewOf?.(tabId, this.#over.signal).catch((error: unknown) => {
      if (this.strip.active?.id === tabId) throw error;
    });
    const { acceleratedScroll } = this.context.config;
    if (url && this.strip.active?.id === tabId && !this.#over.signal.aborted)
      this.board.set({ view: { kind: "native", url, acceleratedScroll } });
  }

  /** Pages that are open already are left as they are. */
  async #showFirstPage(): Promise<void> {
    const { preferences } = this.context;
    const page = this.#cycle && firstPage(this.#cycle.held.stored);
    const address = page ?? preferences.settings.homeUrl;
    const inUse = this.board.state.tabs.some(({ url }) => url);
    if (!address || this.#cycle?.jar.report.moved.tabs || (inUse && !page)) return;
    if (inUse) return this.strip.open(address);
    await this.strip.tabs.run({ action: "navigate", address: preferences.urlOf(address) }).catch(ignoreGone);
  }

  #tellLosses({ losses }: Report, verb: string): void {
    const codes = [...new Set(losses.map(({ code }) => code))];
    if (codes.length > 0) this.#inform(`Not all of the session could be ${verb} (${codes.join(", ")}).`);
  }

  #inform(message: string): void {
    this.board.notify({ kind: "info", message });
  }

  readonly #step = (step: string): void => {
    if (!this.#over.signal.aborted) this.board.set({ connection: { status: "starting", step } });
  };
}
