import { once } from "node:events";
import { WebSocket } from "ws";

const CALL_MS = 60_000;

/** Commands and replies over a WebSocket, in the framing that CDP and WebDriver BiDi share. */
export async function openSocket(url: string) {
  const socket = new WebSocket(url, { handshakeTimeout: CALL_MS, perMessageDeflate: false });
  const pending = new Map<number, (reply: any) => void>();
  let lastId = 0;
  const failAll = () => {
    for (const settle of pending.values()) settle({ error: "the connection closed" });
  };
  socket.on("message", (data) => {
    const reply = JSON.parse(String(data));
    pending.get(reply.id)?.(reply);
  });
  socket.on("error", failAll);
  const closed = new Promise((done) => socket.once("close", done)).then(failAll);
  await once(socket, "open");

  return {
    send(method: string, params: object = {}, sessionId?: string) {
      const id = ++lastId;
      return new Promise<any>((resolve, reject) => {
        const timer = setTimeout(() => settle({ error: "no reply in time" }), CALL_MS);
        const settle = ({ error, message = "", result }: any) => {
          clearTimeout(timer);
          pending.delete(id);
          if (error) reject(new Error(`${method}: ${error.message ?? error} ${message}`));
          else resolve(result);
        };
        pending.set(id, settle);
        socket.send(JSON.stringify({ id, method, params, sessionId }), (error) => error && settle({ error }));
      });
    },
    isClosed: () => socket.readyState === WebSocket.CLOSED,
    async close() {
      socket.close();
      await closed;
    },
  };
}

export type Socket = Awaited<ReturnType<typeof openSocket>>;
