import type { Readable, Writable } from "node:stream";
import { type Channel, serialize } from "../channel.js";

/** Chromium's `--remote-debugging-pipe`, on which each JSON message ends in a NUL. */
export function pipeChannel(toBrowser: Writable, fromBrowser: Readable): Channel {
  const closed = new Promise<void>((resolve) => fromBrowser.once("close", () => resolve()));
  return {
    closed,
    async send(message) {
      const bytes = `${serialize(message)}\0`;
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
