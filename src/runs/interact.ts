import { randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import { badUsage, PspError } from "../base/errors.js";
import { type BrowserSession, ignoreGone } from "../driver/cdp/session.js";
import { disconnected } from "../driver/rpc.js";
import { type Announcer, isDuration, type WaitEnd } from "../gateway/interaction.js";
import { bridgeUnavailable, SET_UP_BRIDGE } from "../providers/bridge-settings.js";
import { cancelled } from "../system/deadline.js";

const DEFAULT_TIMEOUT_MS = 600_000;
const POLL_MS = 500;

/**
 * What to ask a person to do in the browser, and how to tell that it is done.
 * @example
 * const ask: InteractionOptions = { message: "Enter the code.", until: () => page.url().endsWith("/home") };
 * await using browser = await acquireBrowser({ headed: true });
 * await browser.requestInteraction(ask);
 */
export interface InteractionOptions {
  /** What the person should do. It is shown in terminals and on the dashboard, so keep secrets out of it. */
  message: string;
  /** Asked twice a second. An error counts as "not yet", since the page may be navigating. */
  until?: () => unknown;
  /** The Playwright or Puppeteer page to bring to the front. By default, one of the job's tabs. */
  page?: { bringToFront(): Promise<unknown> };
  /** Ten minutes by default. */
  timeoutMs?: number;
  signal?: AbortSignal;
}

/**
 * How a request to a person ended: `until` came true, or the person confirmed it.
 * @example
 * await using browser = await acquireBrowser({ headed: true });
 * const { by }: InteractionResult = await browser.requestInteraction({ message: "Log in." });
 */
export interface InteractionResult {
  /** Whether `until` came to hold, or the person said that they were done. */
  by: "condition" | "confirmed";
}

function nobodyCanSee(): PspError {
  return bridgeUnavailable(
    "The job needs a person, and its browser has no window.",
    `On a desktop, ask for one with \`headed: true\` or \`psp run --headed\`. For a container:\n${SET_UP_BRIDGE}`,
  );
}

/** Calls for the person, and waits. `connection` must show only the job's own tabs. */
export async function interact(
  connection: BrowserSession,
  announcers: Announcer[],
  { message, until, page, timeoutMs = DEFAULT_TIMEOUT_MS, signal }: InteractionOptions,
): Promise<InteractionResult> {
  if (typeof message !== "string" || !message.trim() || !isDuration(timeoutMs)) {
    const fix = 'Call it as requestInteraction({ message: "Type the code.", timeoutMs: 60000 }).';
    throw badUsage("An interaction needs a message, and a time above zero.", fix);
  }
  if (signal?.aborted) throw cancelled();
  const { userAgent } = await connection.send("Browser.getVersion");
  const over = new AbortController();
  const end = (reason: WaitEnd): void => over.abort(reason);
  const ended = new Promise((done) => over.signal.addEventListener("abort", done));
  let failure = userAgent.includes("Headless") ? nobodyCanSee() : undefined;
  const fail = (error: PspError): void => {
    failure ??= error;
    end("cancelled");
  };
  const timer = setTimeout(end, timeoutMs, "timeout");
  signal?.addEventListener("abort", () => fail(cancelled()), { signal: over.signal });
  void connection.closed.then(() => fail(disconnected()));
  try {
    const wait = { id: randomUUID(), message, timeoutMs };
    for (const announce of announcers) announce(wait, () => end("confirmed"), over.signal);
    if (failure) throw failure;
    // A page that shows a dialog may not answer, and the deadline must still hold.
    void raise(connection, page).catch(ignoreGone);
    if (until) void poll(until, over.signal).then(() => end("condition"));
    await ended;
  } finally {
    clearTimeout(timer);
    end("cancelled");
  }
  const by = over.signal.reason as WaitEnd;
  if (by === "condition" || by === "confirmed") return { by };
  if (by === "cancelled") throw failure;
  throw new PspError(
    "interaction_timeout",
    `Nobody did this within ${timeoutMs / 1000} s: ${message}`,
    "Run the job again while someone is at the browser's window, or give it a longer timeoutMs.",
  );
}

async function poll(until: () => unknown, over: AbortSignal): Promise<void> {
  const holds = async (): Promise<unknown> => until();
  while (!over.aborted && !(await holds().catch(() => false)))
    await delay(POLL_MS, undefined, { signal: over }).catch(() => {});
}

async function raise(connection: BrowserSession, page: InteractionOptions["page"]): Promise<void> {
  const tabs = (await connection.send("Target.getTargets")).targetInfos.filter(({ type }) => type === "page");
  for (const { targetId } of tabs) {
    const { windowId, bounds } = await connection.send("Browser.getWindowForTarget", { targetId });
    if (bounds.windowState === "minimized")
      await connection.send("Browser.setWindowBounds", { windowId, bounds: { windowState: "normal" } });
  }
  const tab = tabs.find(({ url }) => url !== "about:blank") ?? tabs[0];
  if (page) await page.bringToFront();
  else if (tab) await connection.send("Target.activateTarget", { targetId: tab.targetId });
}
