import type {
  Frame,
  RemoteEvent,
  RemoteRequest,
  TabList,
  ViewChannel,
  ViewOutput,
} from "../../src/contract/live-view.js";

export interface Connection extends ViewChannel {
  send(request: RemoteRequest): void;
}

export interface ConnectionCallbacks {
  /** Gets undefined when the connection has dropped and another is being tried. */
  connected(connection: Connection | undefined): void;
  tabs(list: TabList): void;
  ended(message: string): void;
}

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5000;
const ATTEMPT_MS = 20_000;
const GIVE_UP_MS = 2 * 60_000;

/** A socket as the live view's channel. Events that are not the view's go to `onOther`. */
export function connectionOver(
  socket: WebSocket,
  onOther?: (event: Exclude<RemoteEvent, ViewOutput>) => void,
): Connection {
  const listeners = new Set<(message: ViewOutput | Frame) => void>();
  socket.binaryType = "arraybuffer";
  socket.onmessage = ({ data }) => {
    const event: RemoteEvent | Frame = typeof data === "string" ? JSON.parse(data) : new Uint8Array(data);
    if (!(event instanceof Uint8Array) && (event.type === "tabs" || event.type === "ended")) onOther?.(event);
    else for (const listener of listeners) listener(event);
  };
  return {
    send: (request) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(request)),
    listen(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
  };
}

/** Connects, and again after each drop, until the server sends `ended`. Returns the function that stops. */
export function keepConnected(address: string, callbacks: ConnectionCallbacks): () => void {
  let socket: WebSocket | undefined;
  let timer: number | undefined;
  let stopped = false;
  let failures = 0;
  let lostAt = Date.now();

  const stop = (): void => {
    stopped = true;
    clearTimeout(timer);
    socket?.close();
  };
  const end = (message: string): void => {
    stop();
    callbacks.ended(message);
  };
  const retry = (): void => {
    clearTimeout(timer);
    if (stopped) return;
    callbacks.connected(undefined);
    if (failures === 0) lostAt = Date.now();
    if (Date.now() - lostAt > GIVE_UP_MS) end("The browser cannot be reached.");
    else timer = window.setTimeout(open, Math.min(FIRST_RETRY_MS * 2 ** failures++, LONGEST_RETRY_MS));
  };

  const open = (): void => {
    const url = new URL(address, location.href);
    url.protocol = url.protocol.replace("http", "ws");
    socket = new WebSocket(url);
    socket.onclose = retry;
    timer = window.setTimeout(() => socket?.close(), ATTEMPT_MS);
    let greeted = false;
    const connection = connectionOver(socket, (event) => {
      if (event.type === "ended") return end(event.message);
      // The first list of tabs says that the other end is listening.
      if (!greeted) callbacks.connected(connection);
      greeted = true;
      failures = 0;
      clearTimeout(timer);
      callbacks.tabs(event);
    });
  };

  open();
  return stop;
}
