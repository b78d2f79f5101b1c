import { dirname } from "node:path";
import { hasCode, ignoreCodes, PspError } from "../base/errors.js";
import { isSameFolder } from "../browsers/profile-files.js";
import { offeredEndpoint } from "../browsers/profiles/chromium-endpoint.js";
import { type BrowserProfile, titleOf } from "../browsers/profiles/profile.js";
import { connectCdp } from "../driver/cdp/connect.js";
import { cdpDriver } from "../driver/cdp/driver.js";
import { OwnPages } from "../driver/cdp/pages.js";
import type { BrowserSession } from "../driver/cdp/session.js";
import type { Driver } from "../driver/driver.js";
import { discoverEndpoint } from "../driver/endpoint.js";
import { BrowserUnreachable } from "../driver/socket.js";
import { unlessAborted } from "../system/deadline.js";
import type { TaskOptions } from "../system/task.js";
import { repeatProgress } from "./waiting.js";

const CONSENT_MS = 120_000;
const VERSION_PAGE_MS = 15_000;

// The page fills this field in after it has loaded.
const PROFILE_PATH = `new Promise((found) => setInterval(() => {
  const path = document.getElementById("profile_path")?.textContent.trim();
  if (/[\\\\/]/.test(path ?? "")) found(path);
}, 10))`;

/** `other_profile`: the browser answered, but did not show that it serves this profile. */
type Unreachable = "no_endpoint" | "other_profile";

/**
 * A driver on the open browser that holds this profile. It connects once, since in consent mode
 * each connection needs a click. Throws `consent_required` if the person does not agree.
 */
export async function connectLive(
  profile: BrowserProfile,
  options: TaskOptions,
): Promise<Driver | Unreachable> {
  const browser = await connect(profile, options);
  if (!browser) return "no_endpoint";
  const pages = new OwnPages(browser);
  try {
    const served = await unlessAborted(servedProfile(pages), options.signal).finally(() => pages.closeAll());
    // Naming the context keeps the tabs of other profiles and private windows out.
    if (served && isSameFolder(served.path, profile.path)) return await cdpDriver(browser, served.contextId);
  } catch (error) {
    await browser.close();
    throw error;
  }
  await browser.close();
  return "other_profile";
}

async function connect(profile: BrowserProfile, options: TaskOptions): Promise<BrowserSession | undefined> {
  const offered = offeredEndpoint({ path: dirname(profile.path), packaging: profile.packaging });
  if (!offered) return undefined;
  const { signal } = options;
  const title = titleOf(profile.browser);
  const url = await discoverEndpoint(offered, { signal }).catch(ignoreCodes("browser_unreachable"));
  if (!url) return undefined;
  const connecting = connectCdp(url, { signal, timeoutMs: CONSENT_MS });
  return repeatProgress(`Waiting for you to click Allow in ${title}`, options, connecting).catch(
    (error: unknown) => {
      if (!(error instanceof BrowserUnreachable)) throw error;
      // A person who says no has not agreed to a copy either.
      const refused = error.failure.status === 403;
      if (!refused && !error.failure.timedOut) return undefined;
      throw new PspError(
        "consent_required",
        refused
          ? `The connection was refused in ${title}.`
          : `Nobody allowed the connection in ${title} within ${CONSENT_MS / 60_000} minutes.`,
        `Run the command again, and click Allow when ${title} asks about remote debugging.`,
      );
    },
  );
}

/** One endpoint stands for all of a browser's profiles, and the browser picks which it serves. */
async function servedProfile(pages: OwnPages): Promise<{ path: string; contextId?: string } | undefined> {
  const { session } = await pages.open("background");
  try {
    await session.send("Page.navigate", { url: "chrome://version" });
    const question = { expression: PROFILE_PATH, awaitPromise: true };
    const { result } = await session.send("Runtime.evaluate", question, VERSION_PAGE_MS);
    const { targetInfo } = await session.send("Target.getTargetInfo");
    return { path: String(result.value), contextId: targetInfo.browserContextId };
  } catch (error) {
    if (hasCode(error, "browser_error", "timeout")) return undefined;
    throw error;
  }
}
