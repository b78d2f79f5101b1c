import { PspError } from "../../../base/errors.js";
import { table } from "../../print/text.js";
import type { CommandSpec } from "../command.js";
import { milliseconds } from "../use-flags.js";
import { SERVER_FLAG } from "./call.js";

interface Flags {
  sessionId?: string;
  server?: string;
  headed?: boolean;
  timeout?: string;
  allowLoggedOut?: boolean;
  list?: boolean;
  close?: string;
}

export const connect: CommandSpec<Flags> = {
  name: "connect",
  summary: "Have a server start a browser that is logged in, and print its endpoint",
  examples: [
    "psp connect --session-id work --server https://psp.example.com",
    "psp connect --list",
    "psp connect --close BROWSER_ID",
  ],
  declare: (command) =>
    command
      .option("--session-id <id>", "the session's id or name on the server")
      .option(...SERVER_FLAG)
      .option("--headed", "give the browser a window on the server's display")
      .option("--timeout <time>", "how long the start may take (default: 30s)")
      .option("--allow-logged-out", "open a dead login too, to log in again in the dashboard's live view")
      .option("--list", "list the running browsers instead")
      .option("--close <browser>", "close a browser instead, and save its state"),
  async run(_, flags, cli) {
    const { sessionId, list, close, server, allowLoggedOut } = flags;
    if ([sessionId, list, close].filter(Boolean).length !== 1)
      throw new PspError(
        "bad_usage",
        "Give one of --session-id, --list and --close.",
        "Try `psp connect --session-id NAME`.",
      );
    const { closeBrowser, connectBrowser, listBrowsers } = await import("../../../operations/connect.js");
    const choice = { server, signal: cli.signal };
    if (close) {
      await closeBrowser(close, choice, cli);
      return { json: { closed: close }, text: "The browser has closed, and its session is saved." };
    }
    if (!sessionId) {
      const browsers = await listBrowsers(choice, cli);
      const rows = browsers.map((one) => [one.id, one.sessionName, one.startedBy, one.startedAt]);
      const text =
        rows.length > 0
          ? table([["BROWSER", "SESSION", "STARTED BY", "SINCE"], ...rows])
          : "No browser is running.";
      return { json: { browsers }, text };
    }
    const request = { headless: !flags.headed, timeout: await milliseconds(flags.timeout), allowLoggedOut };
    const started = await connectBrowser(sessionId, request, choice, cli);
    const { browserId, browserWSEndpoint: url, browser, notices } = started;
    for (const notice of notices) cli.say(`Note: ${notice}`);
    const idle = Math.round(browser.idleTimeoutMs / 1000);
    cli.say(
      `Whoever has this address can drive the browser. It is saved and closed after ${idle} s without use, or by \`psp connect --close ${browserId}\`.`,
    );
    return { json: { ...started, url }, text: url };
  },
};
