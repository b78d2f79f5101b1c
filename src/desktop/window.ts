import { hasCode, type PspError } from "../base/errors.js";
import type { DesktopState } from "../contract/desktop.js";
import { listNamed } from "../named/records.js";
import type { Context } from "./context.js";
import { Downloads } from "./downloads.js";
import { checkFree, describeSession } from "./sessions.js";
import type { ShellWindow, WindowEvents } from "./shell.js";
import { WindowBrowser } from "./window-browser.js";
import { problemOf, WindowState } from "./window-state.js";

const NO_BROWSER = {
  view: { kind: "none" },
  tabs: [],
  activeTab: null,
  canReopenTab: false,
} satisfies Partial<DesktopState>;

/** One window, and the browsers that it shows one after another. */
export class DesktopWindow {
  readonly windowState: WindowState;
  readonly downloads: Downloads;
  frame: ShellWindow | undefined;
  visit: WindowBrowser | undefined;
  /** What `restart` loads. */
  #session: string | undefined;
  #turn: Promise<unknown> = Promise.resolve();
  #closing: Promise<void> | undefined;

  constructor(
    readonly context: Context,
    /** `failure` is what kept the last save from being written back. */
    private readonly onClosed: (failure?: unknown) => void,
  ) {
    const { shell, config, preferences, app } = context;
    const { platform } = app.settings;
    this.windowState = new WindowState({
      ...NO_BROWSER,
      shell: shell.kind,
      platform: platform === "darwin" ? "mac" : platform === "win32" ? "windows" : "linux",
      window: { maximized: preferences.placement.maximized, fullscreen: false },
      provider: config.provider,
      connection: { status: "starting", step: "Starting the browser…" },
      bookmarks: preferences.bookmarks,
      settings: preferences.settings,
      downloads: [],
      profile: { sessions: [], busy: false },
      notices: [],
    });
    this.downloads = new Downloads(this.windowState, config.downloadsDir, shell);
    preferences.on("change", this.#showPreferences);
  }

  readonly events: WindowEvents = {
    closing: () => this.close(),
    shortcut: (action) => this.windowState.tell({ type: "shortcut", action }),
    placed: (placement, fullscreen) => {
      this.windowState.set({ window: { maximized: placement.maximized, fullscreen } });
      if (!fullscreen) this.context.preferences.place(placement).catch(this.windowState.fail);
    },
  };

  /** Saves and lets go of the present browser, and starts one with this session or with none. */
  open(reference: string | undefined): Promise<void> {
    return this.#inTurn(() => this.#open(reference));
  }

  /** A double click starts one browser. */
  restart(): Promise<void> {
    return this.#inTurn(async () => (this.visit ? undefined : this.#open(this.#session)));
  }

  save(name: string, replace: boolean | undefined): Promise<void> {
    return this.#inTurn(async () => {
      try {
        await this.visit?.save(name, replace);
      } finally {
        if (this.visit) this.#session = this.visit.name;
        await this.listSessions();
      }
    });
  }

  async listSessions(): Promise<void> {
    const { sessions } = await listNamed({}, this.context.app);
    this.windowState.set({
      profile: { ...this.windowState.state.profile, sessions: sessions.map(describeSession) },
    });
    this.visit?.publish();
  }

  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #open(reference: string | undefined): Promise<void> {
    const { config, app } = this.context;
    const held = reference === undefined || reference === this.visit?.name;
    const name = held ? reference : await checkFree(reference, config.allowExpired, app);
    if (this.#closing) return;
    this.windowState.set({ connection: { status: "starting", step: "Starting the browser…" } });
    await this.#finishVisit().catch(this.#unsaved);
    this.#session = name;
    if (!this.#closing) await this.#startVisit();
  }

  async #close(): Promise<void> {
    if (this.windowState.state.connection.status === "starting") this.visit?.cancel();
    this.windowState.set({ connection: { status: "closing" } });
    let failure: unknown;
    const note = (error: unknown): void => {
      failure ??= error;
    };
    await this.#turn;
    await this.#finishVisit().catch(note);
    this.context.preferences.off("change", this.#showPreferences);
    this.windowState.tell({ type: "closed" });
    await (async () => this.frame?.close())().catch(note);
    this.onClosed(failure);
  }

  async #startVisit(): Promise<void> {
    const visit: WindowBrowser = new WindowBrowser(this.context, this.windowState, this.downloads, (why) =>
      this.#ended(visit, why),
    );
    this.visit = visit;
    try {
      await visit.start(this.#session);
    } catch (error) {
      await this.#finishVisit().catch(this.#unsaved);
      if (!this.#closing) await this.#stopped("failed", error);
    }
  }

  async #finishVisit(): Promise<void> {
    const { visit, windowState } = this;
    this.visit = undefined;
    try {
      await visit?.finish();
    } finally {
      windowState.set({ ...NO_BROWSER, profile: { ...windowState.state.profile, current: undefined } });
    }
  }

  #ended(visit: WindowBrowser, why: PspError): void {
    this.#inTurn(async () => {
      if (this.visit !== visit) return;
      await this.#finishVisit().catch((error: unknown) => {
        if (!hasCode(error, "browser_disconnected")) this.#unsaved(error);
      });
      this.context.say(`${why.message} ${why.fix}`);
      await this.#stopped("ended", why);
    }).catch(this.windowState.fail);
  }

  async #stopped(status: "ended" | "failed", error: unknown): Promise<void> {
    const problem = problemOf(error);
    await this.listSessions().catch(this.windowState.fail);
    const savedAt = this.windowState.state.profile.sessions.find(
      ({ name }) => name === this.#session,
    )?.savedAt;
    this.windowState.set({ connection: { status, problem, savedAt } });
  }

  /** Whatever changes the window's browser or session happens one at a time, and not once it is closing. */
  #inTurn(work: () => Promise<void>): Promise<void> {
    const busy = (busy: boolean): void =>
      this.windowState.set({ profile: { ...this.windowState.state.profile, busy } });
    if (this.#closing) return Promise.resolve();
    const turn = this.#turn.then(() => {
      busy(true);
      return work().finally(() => busy(false));
    });
    this.#turn = turn.catch(() => {});
    return turn;
  }

  /** The message names the file that keeps the unsaved state, and a notice goes with its window. */
  readonly #unsaved = (error: unknown): void => {
    const { code, message, fix } = problemOf(error);
    if (code !== "cancelled") this.context.say(`${message} ${fix}`);
    this.windowState.fail(error);
  };

  readonly #showPreferences = (): void => {
    const { bookmarks, settings } = this.context.preferences;
    this.windowState.set({ settings, ...(bookmarks !== this.windowState.state.bookmarks && { bookmarks }) });
  };
}
