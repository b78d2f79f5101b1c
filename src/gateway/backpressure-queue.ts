import type WebSocket from "ws";

const HIGH_WATER_BYTES = 16 * 2 ** 20;
/** What a waiting message costs beyond its bytes, so that many small ones also fill the lane. */
const OVERHEAD_BYTES = 512;

/**
 * One direction of a connection. Messages pass in order, and while too many are unsent their source
 * is not read: a slow reader holds up its peer rather than fill this process's memory.
 */
export class BackpressureQueue {
  #queue: Promise<unknown> = Promise.resolve();
  #bytes = 0;

  constructor(
    private readonly source: WebSocket,
    private readonly sink: WebSocket,
    private readonly fail: () => void,
  ) {}

  /** `prepare` runs in its turn, and gives what to send, if anything. */
  push(size: number, prepare: () => Promise<Buffer | string | undefined>): void {
    const cost = size + OVERHEAD_BYTES;
    const done = (): void => {
      this.#bytes -= cost;
      if (this.#bytes < HIGH_WATER_BYTES && this.source.isPaused) this.source.resume();
    };
    this.#bytes += cost;
    if (this.#bytes >= HIGH_WATER_BYTES) this.source.pause();
    this.#queue = this.#queue
      .then(prepare)
      .then((data) => (data === undefined ? done() : this.sink.send(data, { binary: false }, done)))
      .catch(this.fail);
  }

  drained(): Promise<unknown> {
    return this.#queue;
  }
}
