import { driverFor } from "../adapters/index.js";
import { connectDriver } from "../driver/connect.js";
import type { Driver } from "../driver/driver.js";
import type { Host, TaskOptions } from "./options.js";
import { isEndpoint, isProfile, isProvider, type Target } from "./target.js";

/** A driver on the live browser that `target` stands for. The caller closes it. */
export async function openTarget(target: Target, options: TaskOptions, host: Host): Promise<Driver> {
  const { signal } = options;
  if (typeof target === "string" || target instanceof URL) return connectDriver(String(target), { signal });
  if (isProfile(target)) return (await import("./profile/index.js")).openProfile(target, options, host);
  if (isProvider(target)) return (await import("./provider.js")).openProvider(target, options, host);
  if (!isEndpoint(target)) return driverFor(target);
  const { browserUrl, contextId, headers } = target;
  return connectDriver(browserUrl, { contextId, headers, signal });
}
