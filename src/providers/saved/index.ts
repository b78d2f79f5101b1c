import type { AppContext } from "../../app/context.js";
import { badUsage } from "../../base/errors.js";
import type { Reported } from "../../base/report.js";
import type { ProviderTarget } from "../../contract/target.js";
import type { Driver } from "../../driver/driver.js";
import type { PSPSession } from "../../session/schema.js";
import type { TaskOptions } from "../../system/task.js";
import type { CaptureOptions } from "../../transfer/capture-session.js";
import { captureBrowserbase, openBrowserbaseContext } from "./browserbase.js";
import { captureGoLogin } from "./gologin.js";

export async function captureProvider(
  target: ProviderTarget,
  options: CaptureOptions,
  app: AppContext,
): Promise<Reported<PSPSession>> {
  const { provider, id } = checked(target);
  return (provider === "gologin" ? captureGoLogin : captureBrowserbase)(id, options, app);
}

/** A driver to restore through. Closing it saves the context and releases the service's browser. */
export async function openProvider(
  target: ProviderTarget,
  options: TaskOptions,
  app: AppContext,
): Promise<Driver> {
  const { provider, id } = checked(target);
  if (provider === "browserbase") return openBrowserbaseContext(id, options, app);
  throw badUsage(
    "PSP reads GoLogin profiles, but does not write to them.",
    "Start the profile in GoLogin, and restore with --browser-url and its debugging address.",
  );
}

function checked({ provider, id }: ProviderTarget): { provider: "browserbase" | "gologin"; id: string } {
  const name = provider.trim().toLowerCase();
  if (name === "browserbase" || name === "gologin")
    return { provider: name, id: typeof id === "string" ? id.trim() : "" };
  const message = `There is no provider called ${JSON.stringify(provider.slice(0, 20))}.`;
  throw badUsage(message, "Use browserbase or gologin.");
}
