import { resolve } from "node:path";
import { Option } from "commander";
import { PspError } from "../../../base/errors.js";
import type { DesktopOptions } from "../../../desktop/index.js";
import type { CommandSpec } from "../../command.js";
import { portNumber } from "../../flags.js";
import { SAVE_GRACE_MS } from "../use/flags.js";

interface Flags extends Omit<DesktopOptions, "shell" | "dataDir" | "downloadsDir"> {
  window: boolean;
  downloads?: string;
}

const desktop: CommandSpec<Flags> = {
  name: "desktop",
  summary: "Use a remote browser in a window like Chrome's, and keep its logins",
  examples: [
    "psp desktop",
    "psp desktop --session work",
    "psp desktop --browser-url http://127.0.0.1:9222 --no-window",
  ],
  graceMs: SAVE_GRACE_MS,
  declare: (command) =>
    command
      .addOption(
        new Option(
          "--provider <name>",
          "where the browser runs (default: browserbase if its key is set)",
        ).choices(["local", "browserbase"]),
      )
      .option("--browser-url <url>", "show the browser at this debugging address")
      .option("--session <name>", "start logged in, and save back to this session")
      .option("--allow-expired", "use a session that has passed its time to live")
      .option("--no-window", "only print the address, to open in any browser")
      .option("--port <port>", "the port of that address, on loopback (default: any free one)", portNumber)
      .addOption(
        new Option("--view <kind>", "native is Browserbase's own live view (default: screencast)").choices([
          "screencast",
          "native",
        ]),
      )
      .option("--downloads <folder>", "where downloads go (default: ~/Downloads)"),
  async run(_, { window, downloads, ...flags }, cli) {
    const { startDesktop } = await import("../../../desktop/index.js");
    const { settings, signal, say } = cli;
    const shell = window
      ? (await import("../../../desktop/shells/app.js")).appShell(settings)
      : (await import("../../../desktop/shells/tab.js")).tabShell(settings);
    const downloadsDir = downloads && resolve(downloads);
    const { url, provider, automationUrl, started, quit, closed } = await startDesktop(
      { ...flags, shell, downloadsDir },
      { settings, say },
    );
    if (signal.aborted) void quit();
    signal.addEventListener("abort", quit);
    // With no window to show a failure in, it ends the command. Browserbase may take minutes, so it starts in view.
    const problem = !window && provider !== "browserbase" && (await started);
    if (problem) {
      await quit();
      throw new PspError(problem.code, problem.message, problem.fix);
    }
    const lines = [
      window
        ? "The window is open. Close it, or press Ctrl-C, to quit."
        : `Open ${url}\nAnyone with that address can use the browser. Press Ctrl-C to quit.`,
      ...(automationUrl ? [`The automation server is at ${automationUrl}`] : []),
    ];
    cli.ready({ json: { url, provider, automationUrl }, text: lines.join("\n") });
    void started.then((problem) => problem && say(`${problem.message} ${problem.fix}`));
    const [failure] = await closed;
    if (failure) throw failure;
    return undefined;
  },
};

export const DESKTOP_COMMANDS: CommandSpec[] = [desktop];
