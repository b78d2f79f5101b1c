import { connectDriver } from "../adapters/address.js";
import { driverFor } from "../adapters/index.js";
import type { AppContext } from "../app/context.js";
import { isEndpoint, isProfile, isProvider, type Target } from "../contract/target.js";
import type { Driver } from "../driver/driver.js";
import type { TaskOptions } from "../system/task.js";

/** A driver on the live browser that `target` stands for. The caller closes it. */
export async function openTarget(target: Target, options: TaskOptions, app: AppContext): Promise<Driver> {
  const { signal } = options;
  if (typeof target === "string" || target instanceof URL) return connectDriver(String(target), { signal });
  if (isProfile(target)) return (await import("../profiles/index.js")).openProfile(target, options, app);
  if (isProvider(target))
    return (await import("../providers/saved/index.js")).openProvider(target, options, app);
  if (!isEndpoint(target)) return driverFor(target);
  const { browserUrl, contextId, headers } = target;
  return connectDriver(browserUrl, { contextId, headers, signal });
}
