import { dirname } from "node:path";
import type { AppContext } from "../app/context.js";
import { PspError } from "../base/errors.js";
import type { Reported } from "../base/report.js";
import type { BrowserName } from "../browsers/catalog.js";
import { browserFor } from "../browsers/profiles/choose.js";
import { isInUse } from "../browsers/profiles/discover-chromium.js";
import { type BrowserProfile, titleOf } from "../browsers/profiles/profile.js";
import type { Driver } from "../driver/driver.js";
import type { PSPSession } from "../session/schema.js";
import type { TaskOptions } from "../system/task.js";
import { type CaptureOptions, finishCapture, readDriver } from "../transfer/capture-session.js";
import { consentSteps, staleCopyNotice } from "./advice.js";
import { readThroughCopy } from "./chromium-copy.js";
import { connectLive } from "./chromium-live.js";
import type { Reading } from "./chromium-storage.js";

/** Reads the open browser where it offers an endpoint, and otherwise a private copy of the profile. */
export async function captureChromiumProfile(
  name: BrowserName,
  profile: BrowserProfile,
  options: CaptureOptions,
  app: AppContext,
): Promise<Reported<PSPSession>> {
  const live = profile.open ? await connectLive(profile, options) : "no_endpoint";
  let reading: Reading;
  if (typeof live === "string") {
    reading = await readThroughCopy(profile, await browserFor(name, profile, app.settings), options, app);
    const { notices } = reading.report;
    // The browser's list of open profiles lags too, so any profile of a running browser may be open.
    if (isInUse({ path: dirname(profile.path), packaging: profile.packaging }))
      notices.push(staleCopyNotice(profile));
    if (live === "other_profile")
      notices.push({ code: "other_profile", message: `${servesAnother(profile)} A copy was read instead.` });
  } else {
    reading = await readDriver(live, options).finally(() => live.close());
  }
  const { info } = reading;
  info.source = { ...info.source, type: name === "edge" ? name : "chrome", profileName: profile.name };
  if (name === "chromium" || name === "brave") info.exactSource = name;
  return finishCapture(reading, options);
}

/** PSP never writes to a profile's files, so a restore needs the open browser. */
export async function openChromiumProfile(profile: BrowserProfile, options: TaskOptions): Promise<Driver> {
  const live = await connectLive(profile, options);
  if (typeof live !== "string") return live;
  const title = titleOf(profile.browser);
  if (live === "other_profile") {
    throw new PspError(
      "profile_in_use",
      `${servesAnother(profile)} Nothing was changed.`,
      `Close the ${title} windows of other profiles, and run this again from a window of this one.`,
    );
  }
  throw new PspError(
    "consent_required",
    profile.open
      ? `${title} is open, but does not let PSP connect.`
      : `The ${title} profile ${JSON.stringify(profile.name)} is not open, and PSP writes only through the open browser.`,
    `Use consent mode: ${consentSteps(profile)}.`,
  );
}

function servesAnother({ browser, name }: BrowserProfile): string {
  return `The open ${titleOf(browser)} did not offer the profile ${JSON.stringify(name)} for debugging: it offers only the one last used.`;
}
