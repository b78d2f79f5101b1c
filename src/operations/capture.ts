import type { Reported } from "../base/report.js";
import type { PSPSession } from "../session/schema.js";
import { type CaptureOptions, checkCaptureOptions, finishCapture, readDriver } from "./capture-driver.js";
import { openTarget } from "./open-target.js";
import type { Host } from "./options.js";
import { isProfile, isProvider, type Target } from "./target.js";

export async function capture(
  target: Target,
  options: CaptureOptions,
  host: Host,
): Promise<Reported<PSPSession>> {
  checkCaptureOptions(options);
  // These two may have no live browser to read.
  if (isProfile(target)) return (await import("./profile/index.js")).captureProfile(target, options, host);
  if (isProvider(target)) return (await import("./provider.js")).captureProvider(target, options, host);
  const driver = await openTarget(target, options, host);
  try {
    return finishCapture(await readDriver(driver, options), options);
  } finally {
    await driver.close();
  }
}
