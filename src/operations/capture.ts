import type { AppContext } from "../app/context.js";
import type { Reported } from "../base/report.js";
import { isProfile, isProvider, type Target } from "../contract/target.js";
import type { PSPSession } from "../session/schema.js";
import {
  type CaptureOptions,
  checkCaptureOptions,
  finishCapture,
  readDriver,
} from "../transfer/capture-session.js";
import { openTarget } from "./open-target.js";

export async function capture(
  target: Target,
  options: CaptureOptions,
  app: AppContext,
): Promise<Reported<PSPSession>> {
  checkCaptureOptions(options);
  // These two may have no live browser to read.
  if (isProfile(target)) return (await import("../profiles/index.js")).captureProfile(target, options, app);
  if (isProvider(target))
    return (await import("../providers/saved/index.js")).captureProvider(target, options, app);
  const driver = await openTarget(target, options, app);
  try {
    return finishCapture(await readDriver(driver, options), options);
  } finally {
    await driver.close();
  }
}
