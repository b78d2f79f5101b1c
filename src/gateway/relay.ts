import type WebSocket from "ws";
import { type Channel, toJson } from "../driver/channel.js";
import { parseCommand } from "./stage.js";

const HIGH_WATER_BYTES = 16 * 2 ** 20;
const MAX_UNREAD_BYTES = 256 * 2 ** 20;
/** What a waiting message costs beyond its bytes, so that many small ones count too. */
const OVERHEAD_BYTES = 512;
const CLOSE_TIMEOUT_MS = 2000;
const MAX_REASON_BYTES = 123;
const INVALID_REQUEST = toJson({
  error: { code: -32600, message: "A message needs an integer id and a method." },
});

/**
 * Joins a client's WebSocket to its channel. The connection to the browser is shared, so it never waits
 * for one client. While too much is unsent either way the client's commands are not read, and a client
 * that falls far behind is cut off.
 */
export function relay(client: WebSocket, browser: Channel): void {
  let waitingBytes = 0;
  /** Counts a message as waiting until the returned function is called. */
  const hold = ({ length }: Buffer): (() => void) => {
    waitingBytes += length + OVERHEAD_BYTES;
    if (waitingBytes >= HIGH_WATER_BYTES) client.pause();
    return () => {
      waitingBytes -= length + OVERHEAD_BYTES;
      if (waitingBytes < HIGH_WATER_BYTES && client.isPaused) client.resume();
    };
  };
  const toClient = (json: Buffer): void => {
    if (waitingBytes > MAX_UNREAD_BYTES) client.terminate();
    else client.send(json, { binary: false }, hold(json));
  };

  browser.listen(toClient);
  client.on("message", (json: Buffer) => {
    const command = parseCommand(json.toString());
    if (command) void browser.send(command).then(hold(json));
    else toClient(INVALID_REQUEST);
  });
  // `ws` closes a socket that has failed, with the fitting code.
  client.on("error", () => {}).once("close", () => void browser.close());
  void browser.closed.then(() => closeSocket(client, 1011, "The browser has gone."));
}

/** Says goodbye, and hangs up on a peer that does not answer. */
export function closeSocket(socket: WebSocket, code: number, reason = ""): void {
  if (socket.readyState === socket.CLOSED) return;
  socket.resume();
  socket.close(code, Buffer.byteLength(reason) > MAX_REASON_BYTES ? "" : reason);
  const timer = setTimeout(() => socket.terminate(), CLOSE_TIMEOUT_MS);
  socket.once("close", () => clearTimeout(timer));
}
