import { once } from "node:events";
import { connect } from "node:net";

export interface Target {
  url: string;
  adminKey?: string;
}

/** One connection that makes GETs in turn. A library's own cost would make any two servers look alike. */
export async function openLine({ url, adminKey = "" }: Target) {
  const { hostname, port, host } = new URL(url);
  const socket = connect(Number(port), hostname).setNoDelay().setEncoding("latin1");
  await once(socket, "connect");
  let received = "";
  let waiting: { resolve(body: string): void; reject(error: Error): void };
  socket.on("error", (error) => waiting.reject(error));
  socket.on("data", (text) => {
    received += text;
    const start = received.indexOf("\r\n\r\n") + 4;
    if (start < 4 || received.length < start + Number(/content-length: (\d+)/i.exec(received)?.[1])) return;
    if (received.startsWith("HTTP/1.1 200")) waiting.resolve(received.slice(start));
    else waiting.reject(new Error(`${url} answered ${received.slice(9, 12)}.`));
    received = "";
  });
  return {
    get: (path: string) =>
      new Promise<string>((resolve, reject) => {
        waiting = { resolve, reject };
        socket.write(
          `GET /api/v2${path} HTTP/1.1\r\nhost: ${host}\r\nauthorization: Bearer ${adminKey}\r\n\r\n`,
        );
      }),
    [Symbol.dispose]: () => void socket.destroy(),
  };
}

/** Answers a second, over this many connections. `next` gives a path, and a text that its answer must hold. */
export async function rateOf(
  target: Target,
  next: () => [path: string, expected: string],
  { connections, ms }: { connections: number; ms: number },
) {
  let answers = 0;
  const start = performance.now();
  await Promise.all(
    Array.from({ length: connections }, async () => {
      using line = await openLine(target);
      do {
        const [path, expected] = next();
        if (!(await line.get(path)).includes(expected)) throw new Error(`${path} did not give ${expected}.`);
        answers++;
      } while (performance.now() - start < ms);
    }),
  );
  return { answers, rate: (1000 * answers) / (performance.now() - start) };
}
