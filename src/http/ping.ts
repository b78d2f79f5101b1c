import type { WebSocket } from "ws";

/** A peer that vanishes closes no socket, so an open one is pinged, and ended if a ping goes unanswered. */
export function terminateWhenSilent(socket: WebSocket, everyMs: number): void {
  let answered = true;
  const pings = setInterval(() => {
    if (answered) socket.ping();
    else socket.terminate();
    answered = false;
  }, everyMs);
  socket.once("close", () => clearInterval(pings));
  socket.on("pong", () => {
    answered = true;
  });
}
