import { debug, isDebugging } from "../system/debug.js";
import { browserError, type Message } from "./rpc.js";

const MAX_MESSAGE_BYTES = 100_000_000;

/** A two-way stream of protocol messages: a WebSocket, a browser's pipe, or a share of either. */
export interface Channel {
  /** Resolves once the message is written or the channel has closed, so that a sender can pace itself. */
  send(message: Message): Promise<void>;
  /** Sets the one receiver. It gets JSON, unparsed, since a large message often only passes through. */
  listen(receive: (json: Buffer) => void): void;
  readonly closed: Promise<void>;
  close(): Promise<void>;
}

/** Listens for parsed messages. Anything else closes the channel. */
export function listenParsed(channel: Channel, receive: (message: Message) => void): void {
  channel.listen((json) => {
    const message = parseMessage(json);
    if (message) receive(message);
    else void channel.close();
  });
}

export function parseMessage(json: Buffer): Message | undefined {
  try {
    return JSON.parse(json.toString()) ?? undefined;
  } catch {
    return undefined;
  }
}

/** Chromium hangs up on a message of 100 MiB, which would end the connection for all who share it. */
export function serialize(message: Message): string {
  const json = JSON.stringify(message);
  if (Buffer.byteLength(json) <= MAX_MESSAGE_BYTES) return json;
  throw browserError(String(message.method), "a message may hold at most 100 MB");
}

export function toJson(message: object): Buffer {
  return Buffer.from(JSON.stringify(message));
}

/**
 * A reply's id or an event's method, read from the first bytes, where Chromium puts them. Undefined
 * for a message in another order, which a service in front of the browser may send.
 */
export function peek(json: Buffer): Pick<Message, "id" | "method"> | undefined {
  const [start, id, method] =
    /^\{"(?:id":(-?\d+),|method":"([\w.]+)")/.exec(json.toString("latin1", 0, 96)) ?? [];
  return start ? { id: id ? Number(id) : undefined, method } : undefined;
}

/** With PSP_DEBUG, logs each message's id, method and size. Parameters and results hold values, and never appear. */
export function logged(channel: Channel): Channel {
  if (!isDebugging()) return channel;
  const log = (direction: string, json: Buffer): void => {
    const { id, method, error } = parseMessage(json) ?? {};
    const words = [direction, id && `#${id}`, method, error && "error", `(${json.length} bytes)`];
    debug("protocol", words.filter(Boolean).join(" "));
  };
  return {
    ...channel,
    send(message) {
      log("sent", toJson(message));
      return channel.send(message);
    },
    listen: (receive) =>
      channel.listen((json) => {
        log("received", json);
        receive(json);
      }),
  };
}
