import { setTimeout as delay } from "node:timers/promises";
import type { WebSocket } from "ws";
import { type ServerMessage, SOCKET_CLOSE } from "../../contract/api.js";
import type { Caller } from "../context.js";

/** What may wait for one client, besides the two frames that a large session needs to keep up. */
const BACKLOG_BYTES = 8 * 1024 * 1024;
/** What Node holds for each frame that waits, so that many small ones count too. */
const FRAME_BYTES = 512;
/** A goodbye waits behind the backlog, which a client that reads nothing would keep for ever. */
const GOODBYE_MS = 2000;
const DRAIN_MS = 30_000;

export const frameOf = (message: ServerMessage): Buffer => Buffer.from(JSON.stringify(message));

/** One client's WebSocket. Nothing is queued for it beyond a bound: it is closed, and catches up when it returns. */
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

  /** For a long answer, which can wait for its reader. */
  async drained(): Promise<void> {
    for (const end = performance.now() + DRAIN_MS; this.open && this.#backlog > 0; await delay(10))
      if (performance.now() > end) this.close("tooSlow");
  }

  close(why: keyof typeof SOCKET_CLOSE): void {
    if (!this.open) return;
    this.socket.close(SOCKET_CLOSE[why], why);
    setTimeout(() => this.socket.terminate(), GOODBYE_MS).unref();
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
