import WebSocket from "ws";
import { type ClientMessage, SOCKET_PATH } from "../../contract/api.js";
import { MAX_SESSION_BYTES } from "../../session/text.js";
import type { ServerClient } from "./client.js";

const PING_MS = 15_000;
const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 10_000;

/**
 * Calls `onNews` whenever the session may have changed: at each message about it, and at each
 * connection made or lost, since changes are missed in between. Returns the way to stop.
 */
export function followSession(client: ServerClient, sessionId: string, onNews: () => void): () => void {
  let socket: WebSocket;
  let timer: NodeJS.Timeout | undefined;
  let pause = FIRST_PAUSE_MS;
  let stopped = false;

  const connect = (): void => {
    const options = { headers: client.headers, handshakeTimeout: PING_MS, maxPayload: 2 * MAX_SESSION_BYTES };
    socket = new WebSocket(client.url.replace(/^http/, "ws") + SOCKET_PATH, options).on("error", () => {});
    socket.once("open", () => {
      socket.send(JSON.stringify({ type: "subscribe", sessionId } satisfies ClientMessage));
      // A server that has vanished says no goodbye.
      let answered = true;
      socket.on("pong", () => {
        answered = true;
      });
      timer = setInterval(() => {
        if (answered) socket.ping();
        else socket.terminate();
        answered = false;
      }, PING_MS);
    });
    socket.on("message", () => {
      pause = FIRST_PAUSE_MS;
      onNews();
    });
    socket.once("close", () => {
      clearInterval(timer);
      if (stopped) return;
      onNews();
      timer = setTimeout(connect, pause * (0.5 + Math.random()));
      pause = Math.min(pause * 2, LONGEST_PAUSE_MS);
    });
  };
  connect();
  return () => {
    stopped = true;
    clearTimeout(timer);
    socket.terminate();
  };
}
