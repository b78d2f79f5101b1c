import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { WebDriver } from "selenium-webdriver";
import { Session } from "selenium-webdriver/lib/session.js";
import { atEnd } from "../adapters/support.js";
import { startBrowser } from "../support/browser.js";
import { waitFor } from "../support/wait.js";

const COMMANDS: Record<string, string> = {
  get: "WebDriver:Navigate",
  executeScript: "WebDriver:ExecuteScript",
  getCurrentWindowHandle: "WebDriver:GetWindowHandle",
};

/**
 * Selenium's own WebDriver on a real Firefox. Debian has no geckodriver, so this does its part:
 * it passes commands on to Firefox's Marionette port, one at a time.
 */
export async function startFirefoxDriver() {
  const browser = await startBrowser({
    name: "firefox",
    args: ["--marionette"],
    prefs: { "marionette.port": 0 },
  });
  const portFile = join(browser.userDataDir, "MarionetteActivePort");
  const port = await waitFor("Marionette's port", () => Number(readFileSync(portFile, "utf8")));
  const socket = connect(port, "127.0.0.1").setEncoding("latin1");
  let received = "";
  socket.on("data", (text) => {
    received += text;
  });
  // Each message is its length, a colon, and JSON.
  const next = () =>
    waitFor("Marionette to answer", () => {
      const start = received.indexOf(":") + 1;
      const end = start + Number.parseInt(received, 10);
      if (start === 0 || received.length < end) return undefined;
      const message = JSON.parse(received.slice(start, end));
      received = received.slice(end);
      return message;
    });
  async function send(name: string, parameters: object) {
    const text = JSON.stringify([0, 1, name, parameters]);
    socket.write(`${Buffer.byteLength(text)}:${text}`);
    const [, , error, result] = await next();
    if (error) throw new Error(error.message);
    return result;
  }

  await next();
  const { sessionId, capabilities } = await send("WebDriver:NewSession", { webSocketUrl: true });
  const driver = new WebDriver(new Session(sessionId, capabilities), {
    execute: async (command: any) => (await send(COMMANDS[command.getName()], command.getParameters())).value,
  });
  return Object.assign(
    driver,
    atEnd(async () => {
      socket.destroy();
      await browser.close();
    }),
  );
}
