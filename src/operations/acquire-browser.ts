import { basename } from "node:path";
import type { Browser, BrowserContext } from "patchright-core";
import type { AppContext } from "../app/context.js";
import { messageOf, PspError } from "../base/errors.js";
import { disconnected } from "../driver/rpc.js";
import { announceThrough } from "../gateway/interaction.js";
import { CONSENT_MS } from "../providers/bridge.js";
import { type InteractionOptions, type InteractionResult, interact } from "../runs/interact.js";
import { type JobBrowser, type JobBrowserOptions, openJobBrowser, urlFromRun } from "../runs/job-browser.js";
import { sendFailure, sendNote } from "../runs/run-channel.js";
import { RunLog, type RunLogOptions } from "../runs/run-log.js";
import { announceAtTerminal } from "../runs/terminal.js";

/**
 * Which browser `acquireBrowser` gives, and the name under which the job is reported.
 * @example await using browser = await acquireBrowser({ name: "invoices", profile: "work", headed: true });
 */
export interface AcquireOptions extends JobBrowserOptions, Partial<RunLogOptions> {}

/**
 * A browser from `acquireBrowser`. Call `release`, or declare it with `await using`.
 * @example await using browser: AcquiredBrowser = await acquireBrowser();
 */
export interface AcquiredBrowser {
  /** `run` is the browser of the `psp run` that started this program. */
  readonly source: "bridge" | "local" | "run";
  /** For Playwright, Puppeteer or any CDP client on this machine. It is a credential. */
  readonly cdpUrl: string;
  /** Attaches Patchright, and gives the context that holds the logins. It has one tab open. */
  context(): Promise<BrowserContext>;
  /** Brings the window to the front, and waits for the person. Throws `interaction_timeout`. */
  requestInteraction(options: InteractionOptions): Promise<InteractionResult>;
  /** Adds a line to the run's timeline. */
  note(message: string): void;
  /** Closes the job's tabs, or its local browser, and ends the run: as failed, if given the error. */
  release(error?: unknown): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}

export async function acquireBrowser(
  options: AcquireOptions,
  { settings, say }: AppContext,
): Promise<AcquiredBrowser> {
  const name = options.name ?? options.profile ?? basename(process.argv[1] ?? "job");
  // `psp run` reports the run itself, and hears of interactions through the browser's URL.
  const reporting = urlFromRun(settings) ? { ...settings, serverUrl: undefined } : settings;
  const log = new RunLog({ ...options, name }, reporting);
  const source = await openJobBrowser(options, settings, log.warn).catch(async (error: unknown) => {
    await log.end(error);
    throw error;
  });
  log.acquired(source.kind === "bridge" ? "bridge" : "local");
  const announcers = [log.announce, announceThrough(source.connection)];
  if (say) announcers.push(announceAtTerminal(say, process.stdin));
  let attached: Promise<Browser> | undefined;
  let released: Promise<void> | undefined;
  /** `await using` does not say why its block ended. */
  let unanswered: unknown;

  const release = (error: unknown = unanswered): Promise<void> => {
    released ??= (async () => {
      await attached?.then((browser) => browser.close()).catch(() => {});
      if (source.kind === "run") await sendFailure(source.connection, error);
      await Promise.all([source.close(), log.end(error)]);
    })();
    return released;
  };

  return {
    source: source.kind,
    cdpUrl: source.cdpUrl,
    async context() {
      attached ??= attach(source).catch((error: unknown) => {
        attached = undefined;
        throw error;
      });
      const [context] = (await attached).contexts();
      if (!context) throw disconnected();
      return context;
    },
    async requestInteraction(interaction) {
      unanswered = undefined;
      return interact(source.connection, announcers, interaction).catch((error: unknown) => {
        unanswered = error;
        throw error;
      });
    },
    note(message) {
      log.add("note", String(message));
      if (source.kind === "run") sendNote(source.connection, String(message));
    },
    release,
    [Symbol.asyncDispose]: () => release(),
  };
}

async function attach({ cdpUrl, connection }: JobBrowser): Promise<Browser> {
  const { userAgent } = await connection.send("Browser.getVersion");
  const { chromium } = await import("patchright-core");
  const browser = await chromium.connectOverCDP(cdpUrl, { timeout: CONSENT_MS }).catch((error: unknown) => {
    // Its own message quotes the URL, which is a credential, and Node prints an error's cause.
    const cause = new Error(messageOf(error).replace(/wss?:\/\/\S+/g, "the browser"));
    const fix = "Close any frozen tab in the browser, and try again.";
    throw new PspError("browser_error", "Patchright could not attach to the browser.", fix, { cause });
  });
  // With no listener it would dismiss each dialog, which the person may be about to answer.
  if (!userAgent.includes("Headless")) browser.contexts()[0]?.on("dialog", () => {});
  return browser;
}
