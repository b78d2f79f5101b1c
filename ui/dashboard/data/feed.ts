import type { ClientMessage, ServerMessage, SOCKET_PATH } from "../../../src/contract/api.js";
import { call } from "./api.js";

const PATH: typeof SOCKET_PATH = "/api/v2/ws";
const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5000;
const PING_MS = 20_000;

const listeners = new Set<(message: ServerMessage) => void>();

/** Returns the function that stops listening. After a gap comes `subscribed`: anything may have changed. */
export function onMessage(listener: (message: ServerMessage) => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

/** Keeps the page's one WebSocket open, until the returned function is called. */
export function followServer(setOnline: (online: boolean) => void): () => void {
  let failures = 0;
  let hangUp: () => void;

  const open = (): void => {
    const socket = new WebSocket(`${location.origin.replace("http", "ws")}${PATH}`);
    const send = (message: ClientMessage): void => socket.send(JSON.stringify(message));
    let heard = false;
    let retry: number | undefined;
    // A connection that died without closing is known only by its silence.
    const pings = setInterval(() => {
      if (!heard) return dropped();
      heard = false;
      send({ type: "ping" });
    }, PING_MS);
    hangUp = () => {
      clearInterval(pings);
      clearTimeout(retry);
      socket.onclose = null;
      socket.close();
    };
    const dropped = (): void => {
      hangUp();
      setOnline(false);
      // A page cannot read why a socket was refused. If the key was revoked, this signs it out.
      call("whoAmI").catch(() => {});
      retry = window.setTimeout(open, Math.min(FIRST_RETRY_MS * 2 ** failures++, LONGEST_RETRY_MS));
    };
    socket.onopen = () => send({ type: "subscribe", sessionId: "*" });
    socket.onclose = dropped;
    socket.onmessage = ({ data }) => {
      const message: ServerMessage = JSON.parse(data);
      if (message.type === "error") return dropped();
      heard = true;
      if (message.type === "subscribed") {
        failures = 0;
        setOnline(true);
      }
      if (message.type !== "pong") for (const listener of listeners) listener(message);
    };
  };

  open();
  return () => hangUp();
}
