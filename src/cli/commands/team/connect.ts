import { badUsage } from "../../../base/errors.js";
import { table } from "../../print/text.js";
import type { CommandSpec } from "../command.js";
import { milliseconds } from "../use-flags.js";
import { callServer, SERVER_FLAG } from "./call.js";

// The server keeps the real deadlines. These only outlast them.
const START_MARGIN_MS = 90_000;
const CLOSE_MS = 150_000;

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
      throw badUsage("Give one of --session-id, --list and --close.", "Try `psp connect --session-id NAME`.");
    if (close) {
      await callServer(cli, server, "disconnectBrowser", { params: { id: close }, timeoutMs: CLOSE_MS });
      return { json: { closed: close }, text: "The browser has closed, and its session is saved." };
    }
    if (!sessionId) {
      const { browsers } = await callServer(cli, server, "listBrowsers");
      const rows = browsers.map((one) => [one.id, one.sessionName, one.startedBy, one.startedAt]);
      const text =
        rows.length > 0
          ? table([["BROWSER", "SESSION", "STARTED BY", "SINCE"], ...rows])
          : "No browser is running.";
      return { json: { browsers }, text };
    }
    const body = { headless: !flags.headed, timeout: await milliseconds(flags.timeout), allowLoggedOut };
    const call = { params: { id: sessionId }, body, timeoutMs: (body.timeout ?? 0) + START_MARGIN_MS };
    // The session's contents are not passed on.
    const { session: _contents, ...started } = await callServer(cli, server, "connectSession", call);
    const { browserId, browserWSEndpoint: url, browser, notices } = started;
    for (const notice of notices) cli.say(`Note: ${notice}`);
    const idle = Math.round(browser.idleTimeoutMs / 1000);
    cli.say(
      `Whoever has this address can drive the browser. It is saved and closed after ${idle} s without use, or by \`psp connect --close ${browserId}\`.`,
    );
    return { json: { ...started, url }, text: url };
  },
};
