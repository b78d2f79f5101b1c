import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { listen } from "../../http/listen.js";

/** A plain listener on loopback that takes only WebSockets, whatever address and TLS the server has. */
export async function listenOnLoopback(
  upgrade: (request: IncomingMessage, socket: Duplex, head: Buffer) => Promise<void>,
): Promise<{ port: number; close(): Promise<void> }> {
  const sockets = new Set<Duplex>();
  const door = createServer((_, response) => response.writeHead(404).end());
  door.on("connection", (socket) => sockets.add(socket.on("error", () => socket.destroy())));
  door.on("upgrade", (request, socket, head) => upgrade(request, socket, head).catch(() => socket.destroy()));
  return {
    port: await listen(door, "127.0.0.1", 0),
    async close() {
      for (const socket of sockets) socket.destroy();
      if (door.listening) await once(door.close(), "close");
    },
  };
}
