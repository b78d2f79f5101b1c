import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { cpSync, existsSync, rmSync } from "node:fs";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import WebSocket, { WebSocketServer } from "ws";
import { startBrowser, type TestBrowser } from "../support/browser.js";
import { tempDir } from "../support/temp.js";

// Loopback stand-ins for two services that tests cannot reach, modelled on their SDKs and documentation.

export const API_KEY = "key-that-must-stay-secret";
export const SIGNING_KEY = "signing-key-that-must-stay-secret";

export interface Answer {
  status?: number;
  body?: unknown;
  headers?: Record<string, string>;
}

export const failure = (status: number, message: string, headers = {}): Answer => ({
  status,
  headers,
  body: { statusCode: status, error: "Error", message },
});

export async function startApi(
  route: (call: string, body: any, request: IncomingMessage) => Promise<Answer> | Answer,
) {
  const calls: { call: string; body: any }[] = [];
  const planned: { call: RegExp; answer: () => Promise<Answer | undefined> | Answer | undefined }[] = [];
  const server = createServer(async (request, response) => {
    const call = `${request.method} ${request.url}`;
    const body = request.method === "POST" ? await json(request) : undefined;
    calls.push({ call, body });
    const index = planned.findIndex((item) => item.call.test(call));
    const answer =
      (index >= 0 && (await planned.splice(index, 1)[0].answer())) || (await route(call, body, request));
    response.writeHead(answer.status ?? 200, { "content-type": "application/json", ...answer.headers });
    const raw = typeof answer.body === "string" || Buffer.isBuffer(answer.body);
    response.end(raw ? answer.body : JSON.stringify(answer.body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    server,
    calls,
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** Answers the next matching calls in the service's place. A function may just delay, by giving undefined. */
    next(call: RegExp, answer: Answer | (typeof planned)[number]["answer"], times = 1) {
      for (let count = 0; count < times; count++)
        planned.push({ call, answer: typeof answer === "function" ? answer : () => answer });
    },
    async close() {
      server.closeAllConnections();
      await new Promise((done) => server.close(done));
    },
  };
}

/** A context is a Chromium profile. A session runs on a copy, which replaces it only with `persist`. */
export async function startBrowserbase() {
  const dir = tempDir();
  const contextId = randomUUID();
  const saved = dir.file("context");
  const sessions = new Map<
    string,
    { status: string; released: boolean; persist: boolean; ended?: Promise<void> }
  >();
  const browsers = new Map<string, Promise<TestBrowser>>();
  const relay = { connections: 0, onMessage: (_text: string, _client: WebSocket) => true };

  /** Browsers start at the first connection, so that tests of errors need none. */
  function launch(id: string) {
    if (existsSync(saved)) cpSync(saved, dir.file(id), { recursive: true, verbatimSymlinks: true });
    const browser = startBrowser({ userDataDir: dir.file(id), prefs: { "session.restore_on_startup": 1 } });
    browsers.set(id, browser);
    return browser;
  }
  async function end(id: string) {
    const session = sessions.get(id)!;
    await (await browsers.get(id))?.close();
    if (session.persist && browsers.has(id)) {
      rmSync(saved, { recursive: true, force: true });
      cpSync(dir.file(id), saved, { recursive: true, verbatimSymlinks: true });
    }
    session.status = "COMPLETED";
  }

  const api = await startApi((call, body, { headers }) => {
    if (headers["x-bb-api-key"] !== API_KEY) return failure(401, `Bad key ${headers["x-bb-api-key"]}`);
    const dates = { createdAt: "2026-01-01T00:00:00Z", updatedAt: "2026-01-01T00:00:00Z" };
    if (call === `GET /v1/contexts/${contextId}`)
      return { body: { id: contextId, name: "Shop", projectId: "project", ...dates } };
    const context = body?.browserSettings?.context;
    if (call === "POST /v1/sessions" && (!context || context.id === contextId)) {
      const id = randomUUID();
      sessions.set(id, { status: "RUNNING", released: false, persist: context?.persist ?? false });
      const connectUrl = `${api.url.replace("http", "ws")}/?signingKey=${SIGNING_KEY}&id=${id}`;
      return { status: 201, body: { id, projectId: "project", status: "RUNNING", connectUrl, ...dates } };
    }
    const id = call.split("/v1/sessions/")[1];
    const session = sessions.get(id);
    if (!session) return failure(404, "Not found");
    if (body?.status === "REQUEST_RELEASE") {
      session.released = true;
      session.ended ??= end(id);
    }
    return { body: { id, status: session.status, ...dates } };
  });

  const sockets = new WebSocketServer({ noServer: true });
  api.server.on("upgrade", async (request, socket, head) => {
    socket.on("error", () => {});
    const query = new URL(request.url!, api.url).searchParams;
    if (query.get("signingKey") !== SIGNING_KEY) return socket.end("HTTP/1.1 401 Unauthorized\r\n\r\n");
    const upstream = new WebSocket((await launch(query.get("id")!)).wsUrl).on("error", () => {});
    await new Promise((done) => upstream.once("open", done).once("close", done));
    sockets.handleUpgrade(request, socket, head, (client) => {
      relay.connections += 1;
      client.on("message", (data) => relay.onMessage(String(data), client) && upstream.send(String(data)));
      upstream.on("message", (data) => client.send(String(data)));
      client.on("close", () => upstream.close());
    });
  });

  return {
    ...api,
    contextId,
    sessions,
    relay,
    env: { BROWSERBASE_API_KEY: API_KEY, BROWSERBASE_BASE_URL: api.url },
    /** A browser on the saved context, as a later session of the person's own would have. */
    browse: () => launch(randomUUID()),
    async [Symbol.asyncDispose]() {
      for (const client of sockets.clients) client.terminate();
      await api.close();
      await Promise.all([...sessions.values()].map(({ ended }) => ended));
      for (const browser of browsers.values()) await (await browser).close();
      dir[Symbol.dispose]();
    },
  };
}

export async function startGoLogin(cookies: object[], profile: object) {
  const id = "65f0c0ffee0123456789abcd";
  const api = await startApi((call, _body, { headers }) => {
    if (headers.authorization !== `Bearer ${API_KEY}`)
      return failure(401, `Bad token: ${headers.authorization}`);
    if (call === `GET /browser/${id}/cookies`) return { body: cookies };
    return call === `GET /browser/features/${id}/info-for-run`
      ? { body: profile }
      : failure(404, "Not found");
  });
  const env = { GOLOGIN_API_TOKEN: API_KEY, GOLOGIN_BASE_URL: api.url };
  return { ...api, id, env, [Symbol.asyncDispose]: api.close };
}
