import type { WebSocket } from "ws";
import { PspError } from "../base/errors.js";
import { jsonOrNothing } from "../base/json.js";
import { type Frame, type RemoteEvent, remoteRequestSchema } from "../contract/live-view.js";
import { terminateWhenSilent } from "../http/ping.js";
import { type RelayOptions, startRelay } from "./relay.js";
import type { Tabs } from "./tabs.js";

const PING_MS = 20_000;
/** Past this a viewer is not reading, and a page could fill the memory with changes of title. */
const MAX_BUFFERED_BYTES = 32 * 1024 * 1024;
const TABS_EVERY_MS = 30;

export const TAKEN_OVER = "This browser is now being viewed somewhere else.";

export interface Viewing {
  /** Tells the viewer why, so that it does not reconnect. */
  end(message: string): void;
  readonly closed: Promise<void>;
}

export interface ShareOptions extends RelayOptions {
  /** The person has done something, as against only watching. */
  onActivity?: () => void;
}

/** The server's half of `<RemoteBrowser>`. A tab has one size and one focus, so it serves one viewer at a time. */
export class SharedBrowser {
  #current: Viewing | undefined;

  constructor(private readonly tabs: Tabs) {}

  /** The caller has checked who is at the other end. */
  admit(socket: WebSocket, options: ShareOptions = {}): Viewing {
    this.end(TAKEN_OVER);
    this.#current = serve(this.tabs, socket, options);
    return this.#current;
  }

  end(message: string): void {
    this.#current?.end(message);
  }
}

export function turnAway(socket: WebSocket, message: string): void {
  socket.send(JSON.stringify({ type: "ended", message } satisfies RemoteEvent));
  socket.close(1000);
}

/** Sends frames as bytes and all else as JSON, and drops a page that has stopped reading. */
export function senderTo(socket: WebSocket): (message: object) => void {
  return (message) => {
    if (socket.bufferedAmount > MAX_BUFFERED_BYTES) socket.terminate();
    else socket.send(message instanceof Uint8Array ? message : JSON.stringify(message));
  };
}

function serve(tabs: Tabs, socket: WebSocket, options: ShareOptions): Viewing {
  const send: (event: RemoteEvent | Frame) => void = senderTo(socket);
  const refused = (error: unknown): void => {
    const message =
      error instanceof PspError ? `${error.message} ${error.fix}` : "The browser could not do that.";
    send({ type: "notice", message });
  };
  const listen = (toRelay: (message: unknown) => void): (() => void) => {
    const receive = (data: unknown): void => {
      const request = remoteRequestSchema.safeParse(jsonOrNothing(String(data))).data;
      if (!request) return;
      if (request.type !== "painted") options.onActivity?.();
      if (request.type === "tab") tabs.run(request.command).catch(refused);
      else toRelay(request);
    };
    socket.on("message", receive);
    return () => void socket.off("message", receive);
  };
  const relay = startRelay(tabs, { send, listen }, options);

  let due: NodeJS.Timeout | undefined;
  const sendTabs = (): void => {
    due = undefined;
    send({ type: "tabs", ...tabs.list() });
  };
  const stopTabs = tabs.onChange(() => {
    due ??= setTimeout(sendTabs, TABS_EVERY_MS);
  });
  sendTabs();

  terminateWhenSilent(socket, PING_MS);

  const over = new AbortController();
  const closed = new Promise<void>((resolve) => {
    over.signal.addEventListener("abort", () => {
      clearTimeout(due);
      stopTabs();
      resolve(relay.close());
    });
  });
  socket.on("error", () => socket.terminate()).once("close", () => over.abort());
  return {
    closed,
    end(message) {
      if (over.signal.aborted) return;
      over.abort();
      turnAway(socket, message);
    },
  };
}
