import type { AppContext } from "../app/context.js";
import { pathOf } from "../contract/api.js";
import type { BrowserInfo, BrowserList, ConnectRequest, ConnectResponse } from "../contract/browsers.js";
import { ServerClient } from "../store/remote/client.js";

// The server keeps the real deadlines. These only outlast them.
const START_MARGIN_MS = 90_000;
const CLOSE_MS = 150_000;

export interface ServerChoice {
  server?: string;
  signal?: AbortSignal;
}

const clientFor = ({ server }: ServerChoice, { settings, say }: AppContext): Promise<ServerClient> =>
  ServerClient.open(settings, { url: server, onWarning: say });

/** Has the server start a browser that is logged in. The session's contents are not passed on. */
export async function connectBrowser(
  reference: string,
  body: ConnectRequest,
  choice: ServerChoice,
  app: AppContext,
): Promise<Omit<ConnectResponse, "session">> {
  const client = await clientFor(choice, app);
  const { session: _, ...started } = await client.call<ConnectResponse>(
    "POST",
    pathOf("/sessions/:id/connect", { id: reference }),
    {
      body,
      signal: choice.signal,
      timeoutMs: Math.ceil(body.timeout ?? 0) + START_MARGIN_MS,
    },
  );
  return started;
}

export async function listBrowsers(choice: ServerChoice, app: AppContext): Promise<BrowserInfo[]> {
  const client = await clientFor(choice, app);
  return (await client.call<BrowserList>("GET", "/browsers", { signal: choice.signal })).browsers;
}

/** Resolves once its state is written back. */
export async function closeBrowser(id: string, choice: ServerChoice, app: AppContext): Promise<void> {
  const client = await clientFor(choice, app);
  await client.call("DELETE", pathOf("/browsers/:id", { id }), {
    signal: choice.signal,
    timeoutMs: CLOSE_MS,
  });
}
