import WebSocket from "ws";
import { type ClientMessage, SOCKET_PATH } from "../../contract/api.js";
import { terminateWhenSilent } from "../../http/ping.js";
import { MAX_SESSION_BYTES } from "../../session/text.js";
import type { ServerClient } from "./client.js";

const PING_MS = 15_000;
const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 10_000;

/**
 * Calls `onChange` whenever the session may have changed: at each message about it, and at each
 * connection made or lost, since changes are missed in between. Returns the function that stops.
 */
export function followSession(client: ServerClient, sessionId: string, onChange: () => void): () => void {
  let socket: WebSocket;
  let timer: NodeJS.Timeout | undefined;
  let pause = FIRST_PAUSE_MS;
  let stopped = false;

  const connect = (): void => {
    const options = { headers: client.headers, handshakeTimeout: PING_MS, maxPayload: 2 * MAX_SESSION_BYTES };
    socket = new WebSocket(client.url.replace(/^http/, "ws") + SOCKET_PATH, options).on("error", () => {});
    socket.once("open", () => {
      socket.send(JSON.stringify({ type: "subscribe", sessionId } satisfies ClientMessage));
      terminateWhenSilent(socket, PING_MS);
    });
    socket.on("message", () => {
      pause = FIRST_PAUSE_MS;
      onChange();
    });
    socket.once("close", () => {
      if (stopped) return;
      onChange();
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
