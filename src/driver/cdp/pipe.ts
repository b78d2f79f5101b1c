import type { Readable, Writable } from "node:stream";
import type { Channel } from "../channel.js";
import { browserError } from "../rpc.js";

/** Chromium closes the pipe on a message of 100 MiB, and then quits. */
const MAX_MESSAGE_BYTES = 100_000_000;

/** Chromium's `--remote-debugging-pipe`, on which each JSON message ends in a NUL. */
export function pipeChannel(toBrowser: Writable, fromBrowser: Readable): Channel {
  const closed = new Promise<void>((resolve) => fromBrowser.once("close", () => resolve()));
  return {
    closed,
    async send(message) {
      const bytes = Buffer.from(`${JSON.stringify(message)}\0`);
      if (bytes.length > MAX_MESSAGE_BYTES)
        throw browserError(String(message.method), "a message may hold at most 100 MB");
      await new Promise((written) => toBrowser.write(bytes, written));
    },
    listen(receive) {
      let pieces: Buffer[] = [];
      fromBrowser.on("data", (chunk: Buffer) => {
        let start = 0;
        for (let end = chunk.indexOf(0); end !== -1; end = chunk.indexOf(0, start)) {
          const message = Buffer.concat([...pieces, chunk.subarray(start, end)]);
          pieces = [];
          start = end + 1;
          receive(message);
        }
        pieces.push(chunk.subarray(start));
      });
    },
    close() {
      toBrowser.destroy();
      fromBrowser.destroy();
      return closed;
    },
  };
}
