import { chromium } from "playwright-core";
import { onTestFinished } from "vitest";
import type { Permission } from "../../src/contract/api.js";
import type { ConnectRequest, ConnectResponse } from "../../src/contract/browsers.js";
import { ServerClient } from "../../src/store/remote/client.js";
import { RemoteStore } from "../../src/store/remote/store.js";
import { readSettings } from "../../src/system/settings.js";
import { apiClient, type ServerSetup, startServer } from "../support/server.js";
import { waitFor } from "../support/wait.js";
import { startWorld } from "../use/support.js";

/** One key's ways to one server. */
export async function member(url: string, key: string, home: string) {
  const settings = readSettings({ PSP_HOME: home, PSP_SERVER_URL: url, PSP_API_KEY: key });
  const { call, headers } = apiClient(url, key);
  return {
    key,
    call,
    headers,
    store: new RemoteStore(await ServerClient.open(settings), settings),
    share: (name: string, user: string, permissions: Permission[]) =>
      call("PUT", `/sessions/${name}/shares/${user}`, { permissions }),
    connect: (name: string, request: ConnectRequest = {}): Promise<ConnectResponse> =>
      call("POST", `/sessions/${name}/connect`, { timeout: 90_000, ...request }),
  };
}

/** A server, a site whose every request rotates the login, and a machine that uses the server as its admin. */
export async function startTeam(args: string[] = [], env: ServerSetup["env"] = {}) {
  const server = await startServer({ args, env });
  const world = await startWorld(
    { rotate: true },
    { PSP_SERVER_URL: server.url, PSP_API_KEY: server.adminKey },
  );
  const { [Symbol.dispose]: dispose, ...rest } = world;
  const admin = await member(server.url, server.adminKey, world.env.PSP_HOME);
  return {
    ...rest,
    env: { ...world.env, PSP_SERVER_URL: server.url, PSP_API_KEY: server.adminKey },
    server,
    admin,
    user: async (name: string) => member(server.url, (await server.user(name)).key, world.dir.file(name)),
    /** Whose live login at the site the stored token is. Asking the site would spend it. */
    async storedUser(name: string) {
      const { cookies } = (await world.stored(name)).session;
      return world.site.logins.find(
        ({ token, dead }) => !dead && cookies.some(({ value }) => value === token),
      )?.user;
    },
    /** Waits for the end of the session's browser. */
    whyClosed: (name: string) =>
      waitFor("the browser to close", async () => {
        const { entries } = await admin.call("GET", "/audit?limit=1000");
        return entries.find((entry) => entry.action === "browserClosed" && entry.sessionName === name)
          ?.detail;
      }),
    async [Symbol.asyncDispose]() {
      await server[Symbol.asyncDispose]();
      dispose();
    },
  };
}

export type Team = Awaited<ReturnType<typeof startTeam>>;

/** Playwright at a `browserWSEndpoint`, until the test ends. */
export async function attach(endpoint: string) {
  const browser = await chromium.connectOverCDP(endpoint);
  const cutOff = new Promise((done) => browser.once("disconnected", done));
  onTestFinished(() => browser.close());
  const [context] = browser.contexts();
  const [page] = context.pages();
  return {
    context,
    page,
    cutOff,
    /** The heading that the site serves there. */
    async userAt(url: string) {
      await page.goto(url);
      return page.textContent("h1");
    },
  };
}
