import { PspError } from "../../base/errors.js";
import type { Reported } from "../../base/report.js";
import type { Driver } from "../../driver/driver.js";
import type { PSPSession } from "../../session/schema.js";
import type { CaptureOptions } from "../capture-driver.js";
import type { Host, TaskOptions } from "../options.js";
import type { ProfileTarget } from "../target.js";

export async function captureProfile(
  _target: ProfileTarget,
  _options: CaptureOptions,
  _host: Host,
): Promise<Reported<PSPSession>> {
  throw new PspError("bad_usage", "This kind of source is not available.", "Use --browser-url.");
}

export async function openProfile(
  _target: ProfileTarget,
  _options: TaskOptions,
  _host: Host,
): Promise<Driver> {
  throw new PspError("bad_usage", "This kind of target is not available.", "Use --browser-url.");
}
