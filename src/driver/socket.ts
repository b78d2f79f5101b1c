import WebSocket from "ws";
import { PspError } from "../base/errors.js";
import { cancelled } from "../system/deadline.js";
import type { Message } from "./rpc.js";

export interface ConnectOptions {
  headers?: Record<string, string>;
  /** How long the handshake may take. */
  timeoutMs?: number;
  signal?: AbortSignal;
}

export interface Socket {
  send(message: Message): void;
  /** Calls `receive` for each message. */
  listen(receive: (message: Message) => void): void;
  readonly closed: Promise<void>;
  close(): Promise<void>;
}

export const CONNECT_TIMEOUT_MS = 10_000;
const CLOSE_TIMEOUT_MS = 1000;

/** Only the host is named: the rest of a debugging URL is a credential. */
export function unreachable(url: URL, reason: string): PspError {
  return new PspError(
    "browser_unreachable",
    `No browser answered at ${url.host}: ${reason}.`,
    "Start the browser with --remote-debugging-port=9222 and its own --user-data-dir, then pass --browser-url http://127.0.0.1:9222.",
  );
}

export function networkReason(error: unknown): string {
  const { code, cause, message = "" } = error as NodeJS.ErrnoException;
  if (!code && cause) return networkReason(cause);
  if (code === "ECONNREFUSED") return "nothing is listening there";
  if (code === "ENOTFOUND" || code === "EAI_AGAIN") return "the host name is not known";
  if (/timed? ?out/i.test(`${code} ${message}`)) return "it did not answer in time";
  const status = /^Unexpected server response: (\d+)$/.exec(message)?.[1];
  return status ? `it answered with HTTP ${status}` : `the connection failed (${code ?? "no reason given"})`;
}

export function openSocket(url: URL, options: ConnectOptions): Promise<Socket> {
  const { headers, signal, timeoutMs = CONNECT_TIMEOUT_MS } = options;
  if (signal?.aborted) return Promise.reject(cancelled());
  const socket = new WebSocket(url, {
    headers,
    handshakeTimeout: timeoutMs,
    perMessageDeflate: false,
    skipUTF8Validation: true,
    maxPayload: 512 * 1024 * 1024,
  });
  const closed = new Promise<void>((resolve) => socket.once("close", () => resolve()));
  const abort = (): void => socket.terminate();
  signal?.addEventListener("abort", abort);

  return new Promise<Socket>((resolve, reject) => {
    // After the handshake an error is followed by `close`, which is what callers watch.
    socket.on("error", (error) =>
      reject(signal?.aborted ? cancelled() : unreachable(url, networkReason(error))),
    );
    socket.once("open", () =>
      resolve({
        closed,
        send: (message) => socket.send(JSON.stringify(message)),
        listen(receive) {
          socket.on("message", (data) => {
            const message = parseMessage(data.toString());
            if (message) receive(message);
            else socket.terminate();
          });
        },
        async close() {
          socket.close();
          const timer = setTimeout(abort, CLOSE_TIMEOUT_MS);
          await closed;
          clearTimeout(timer);
        },
      }),
    );
  }).finally(() => signal?.removeEventListener("abort", abort));
}

function parseMessage(text: string): Message | undefined {
  try {
    return JSON.parse(text) ?? undefined;
  } catch {
    return undefined;
  }
}
