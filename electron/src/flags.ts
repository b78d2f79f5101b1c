import { parseArgs } from "node:util";
import { PspError } from "../../src/base/errors.js";
import type { DesktopOptions } from "../../src/desktop/index.js";

const text = { type: "string" } as const;

/** Those of `psp desktop` that apply. Any others are Chromium's own. */
export function readFlags(
  args: string[],
): Pick<DesktopOptions, "session" | "browserUrl" | "provider" | "view"> {
  const options = { session: text, "browser-url": text, provider: text, view: text };
  const { values } = parseArgs({ args, options, strict: false });
  const flag = <Value extends string>(name: keyof typeof options, ...choices: Value[]): Value | undefined => {
    const value = values[name];
    if (value === undefined) return undefined;
    if (typeof value === "string" && (choices.length === 0 || choices.includes(value as Value)))
      return value as Value;
    const fix = `Write --${name}=${choices.join("|") || "VALUE"}.`;
    throw new PspError("bad_usage", `--${name} has no value that PSP understands.`, fix);
  };
  return {
    session: flag("session"),
    browserUrl: flag("browser-url"),
    provider: flag("provider", "local", "browserbase"),
    view: flag("view", "native", "screencast"),
  };
}
