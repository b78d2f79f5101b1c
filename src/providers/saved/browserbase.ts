import { connectDriver } from "../../adapters/address.js";
import type { AppContext } from "../../app/context.js";
import { hasCode, PspError } from "../../base/errors.js";
import type { Reported } from "../../base/report.js";
import type { Driver } from "../../driver/driver.js";
import type { PSPSession } from "../../session/schema.js";
import type { TaskOptions } from "../../system/task.js";
import { type CaptureOptions, finishCapture, readDriver } from "../../transfer/capture-session.js";
import { type BrowserbaseSession, openBrowserbase } from "../browserbase/client.js";

const CONNECT_TIMEOUT_MS = 60_000;

/** The API gives no cookies, so a context is read through a browser that saves nothing back. */
export async function captureBrowserbase(
  id: string,
  options: CaptureOptions,
  app: AppContext,
): Promise<Reported<PSPSession>> {
  const { session, driver } = await connect(id, false, options, app);
  const captured = await readDriver(driver, options).finally(() => driver.close().finally(session.release));
  if ((await session.release()) === "unconfirmed") {
    const message = `Browserbase did not confirm the release of session ${session.id}. PSP has disconnected, which should end it: check the dashboard.`;
    captured.report.notices.push({ code: "provider_unconfirmed", message });
  }
  return finishCapture(captured, { ...options, name: options.name ?? session.contextName });
}

/** Unlike other drivers, this one's `close` can throw: Browserbase saves a context only as its session ends. */
export async function openBrowserbaseContext(
  id: string,
  options: TaskOptions,
  app: AppContext,
): Promise<Driver> {
  const { session, driver } = await connect(id, true, options, app);
  return {
    ...driver,
    applyContext: async () => ({ reach: "context", applied: [] }),
    async openTab() {
      const message = "The Browserbase context keeps no tabs, and so no sessionStorage.";
      throw new PspError("browser_error", message, "Restore into a running session's connectUrl.");
    },
    async close() {
      await driver.close();
      options.onProgress?.({ step: "Waiting for Browserbase to save the context" });
      if ((await session.release()) === "ended" || options.signal?.aborted) return;
      throw new PspError(
        "provider_error",
        `Browserbase session ${session.id} was not seen to end cleanly, so the context may not have been saved.`,
        "End that session in the dashboard if it still runs, and restore again.",
      );
    },
  };
}

async function connect(
  contextId: string,
  persist: boolean,
  { signal, onProgress }: TaskOptions,
  app: AppContext,
): Promise<{ session: BrowserbaseSession; driver: Driver }> {
  onProgress?.({ step: "Starting a Browserbase session" });
  const session = await openBrowserbase({ contextId, persist, signal }, app.settings.env);
  const driver = await connectDriver(session.connectUrl, { signal, timeoutMs: CONNECT_TIMEOUT_MS }).catch(
    async (error: unknown) => {
      await session.release();
      if (!hasCode(error, "browser_unreachable", "bad_usage")) throw error;
      const message = `Browserbase started session ${session.id}, but its browser could not be reached.`;
      throw new PspError(
        "provider_error",
        message,
        "Check that the network allows WebSockets, and try again.",
      );
    },
  );
  const source = { type: "browserbase", captureMethod: "cdp", serviceId: contextId } as const;
  return {
    session,
    driver: {
      ...driver,
      describe: async () => ({ ...(await driver.describe()), source }),
    },
  };
}
