import type { Socket } from "node:net";
import WebSocket from "ws";
import { PspError } from "../base/errors.js";
import { cancelled } from "../system/deadline.js";
import { type Channel, logged, serialize } from "./channel.js";

export interface ConnectOptions {
  headers?: Record<string, string>;
  /** How long the handshake may take. */
  timeoutMs?: number;
  signal?: AbortSignal;
}

export const CONNECT_TIMEOUT_MS = 10_000;
const CLOSE_TIMEOUT_MS = 1000;

/** Why nothing useful answered at an address. */
export interface ConnectFailure {
  /** In words, to follow a colon. */
  reason: string;
  /** The HTTP status, if a server answered. */
  status?: number;
  unknownHost?: boolean;
  timedOut?: boolean;
}

/** Only the host is named: the rest of a debugging URL is a credential. */
export class BrowserUnreachable extends PspError {
  constructor(
    url: URL,
    readonly failure: ConnectFailure,
  ) {
    super(
      "browser_unreachable",
      `No browser answered at ${url.host}: ${failure.reason}.`,
      "Start the browser with --remote-debugging-port=9222 and its own --user-data-dir, then pass --browser-url http://127.0.0.1:9222.",
    );
  }
}

export function networkFailure(error: unknown): ConnectFailure {
  const { code, cause, message = "" } = error as NodeJS.ErrnoException;
  if (!code && cause) return networkFailure(cause);
  if (code === "ECONNREFUSED") return { reason: "nothing is listening there" };
  if (code === "ENOTFOUND" || code === "EAI_AGAIN")
    return { reason: "the host name is not known", unknownHost: true };
  if (/timed? ?out/i.test(`${code} ${message}`))
    return { reason: "it did not answer in time", timedOut: true };
  return { reason: `the connection failed (${code ?? "no reason given"})` };
}

/** A WebSocket to `url`, over the connection `over` if the caller has made one. */
export function openSocket(url: URL, options: ConnectOptions & { over?: Socket }): Promise<Channel> {
  const { headers, signal, over, timeoutMs = CONNECT_TIMEOUT_MS } = options;
  if (signal?.aborted) return Promise.reject(cancelled());
  const socket = new WebSocket(url, {
    headers,
    handshakeTimeout: timeoutMs,
    perMessageDeflate: false,
    skipUTF8Validation: true,
    maxPayload: 512 * 1024 * 1024,
    ...(over && { createConnection: () => over }),
  });
  const closed = new Promise<void>((resolve) => socket.once("close", () => resolve()));
  const abort = (): void => socket.terminate();
  signal?.addEventListener("abort", abort);

  return new Promise<Channel>((resolve, reject) => {
    socket.once("unexpected-response", (_, { statusCode: status }) => {
      reject(new BrowserUnreachable(url, { reason: `it answered with HTTP ${status}`, status }));
      abort();
    });
    // After the handshake an error is followed by `close`, which is what callers watch.
    socket.on("error", (error) =>
      reject(signal?.aborted ? cancelled() : new BrowserUnreachable(url, networkFailure(error))),
    );
    socket.once("open", () =>
      resolve({
        closed,
        send: (message) => new Promise((written) => socket.send(serialize(message), () => written())),
        listen: (receive) => socket.on("message", receive),
        async close() {
          socket.close();
          const timer = setTimeout(abort, CLOSE_TIMEOUT_MS);
          await closed;
          clearTimeout(timer);
        },
      }),
    );
  })
    .then(logged)
    .finally(() => signal?.removeEventListener("abort", abort));
}
