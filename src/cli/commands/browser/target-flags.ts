import type { Command } from "commander";
import { badUsage, type PspError } from "../../../base/errors.js";
import type { Target } from "../../../contract/target.js";

export interface TargetFlags {
  browserUrl?: string;
  contextId?: string;
  browser?: string;
  profile?: string;
  provider?: string;
  id?: string;
}

/** The three ways to name a browser: its address, an installed browser's profile, or a service. */
export function targetFlags(command: Command): Command {
  return command
    .option("--browser-url <url>", "a running browser's debugging address")
    .option("--context-id <id>", "a browser context, or a Firefox container, other than the default one")
    .option("--browser <name>", "an installed browser: chrome, chromium, edge, brave, firefox or safari")
    .option("--profile <name>", "with --browser: a profile's folder name, display name or path")
    .option("--provider <name>", "a service: browserbase or gologin")
    .option("--id <id>", "with --provider: the id of its context or profile");
}

export function targetOf({ browserUrl, contextId, browser, profile, provider, id }: TargetFlags): Target {
  const usage = (message: string): PspError =>
    badUsage(
      message,
      "Give one of: --browser-url URL, --browser NAME [--profile NAME], --provider NAME --id ID.",
    );
  const given = [browserUrl, browser ?? profile, provider ?? id].filter((flag) => flag !== undefined);
  if (given.length !== 1)
    throw usage(given.length === 0 ? "No browser was named." : "These flags name more than one browser.");
  if (browserUrl !== undefined) return { browserUrl, contextId };
  if (contextId !== undefined && browser?.toLowerCase() !== "firefox")
    throw usage("--context-id needs --browser-url or --browser firefox.");
  if (browser !== undefined) return { browser, profile, container: contextId };
  if (provider !== undefined && id !== undefined) return { provider, id };
  throw usage(profile === undefined ? "--provider and --id go together." : "--profile needs --browser.");
}
