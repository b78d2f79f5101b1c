import { setTimeout as delay } from "node:timers/promises";
import type { WebSocket } from "ws";
import { type ServerMessage, SOCKET_CLOSE } from "../../contract/api.js";
import type { Caller } from "../context.js";

/** How much may be queued for one client, on top of two of its largest frames. */
const BACKLOG_BYTES = 8 * 1024 * 1024;
/** Node's overhead for each queued frame, so that many small ones count too. */
const FRAME_BYTES = 512;
/** A close frame waits behind the queue, so a client that reads nothing is cut off after this long. */
const CLOSE_MS = 2000;
const DRAIN_MS = 30_000;

export const frameOf = (message: ServerMessage): Buffer => Buffer.from(JSON.stringify(message));

/** One client's WebSocket. If it falls too far behind it is closed, and catches up when it reconnects. */
export class Subscriber {
  /** It has shown signs of life since the last ping. */
  alive = true;
  /** The ids that it follows, each with the reference that it asked by. */
  readonly sessions = new Map<string, string>();
  #backlog = 0;
  #largest = 0;

  constructor(
    readonly socket: WebSocket,
    readonly caller: Caller,
  ) {}

  get open(): boolean {
    return this.socket.readyState === this.socket.OPEN;
  }

  /** A frame is not copied, so any number of subscribers can share it. */
  send(message: ServerMessage | Buffer): void {
    const frame = Buffer.isBuffer(message) ? message : frameOf(message);
    this.#queue(frame.length, (done) => this.socket.send(frame, { binary: false }, done));
  }

  pong(data: Buffer): void {
    this.#queue(data.length, (done) => this.socket.pong(data, false, done));
  }

  /** Waits until the queue is empty, so that a long answer does not overflow it. */
  async drained(): Promise<void> {
    for (const end = performance.now() + DRAIN_MS; this.open && this.#backlog > 0; await delay(10))
      if (performance.now() > end) this.close("tooSlow");
  }

  close(why: keyof typeof SOCKET_CLOSE): void {
    if (!this.open) return;
    this.socket.close(SOCKET_CLOSE[why], why);
    setTimeout(() => this.socket.terminate(), CLOSE_MS).unref();
  }

  #queue(bytes: number, write: (done: () => void) => void): void {
    if (!this.open) return;
    this.#largest = Math.max(this.#backlog > 0 ? this.#largest : 0, bytes);
    if (this.#backlog > BACKLOG_BYTES + 2 * this.#largest) {
      this.close("tooSlow");
      return;
    }
    this.#backlog += bytes + FRAME_BYTES;
    write(() => {
      this.#backlog -= bytes + FRAME_BYTES;
    });
  }
}
