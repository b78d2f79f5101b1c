import { once } from "node:events";
import { createServer, get } from "node:http";
import type { AddressInfo } from "node:net";
import { WebSocket } from "ws";

export const TOKEN = "a-token-for-the-tests";
/** Longer than one piece of a transfer, and not text. */
export const BYTES = Buffer.from(Array.from({ length: 5_000_000 }, (_, at) => (at * 7) % 251));

/** Offers BYTES for download and takes uploads. */
export async function startFileSite() {
  const uploads: { name: string | null; body: Buffer }[] = [];
  const server = createServer(async (request, response) => {
    const url = new URL(request.url!, "http://site");
    if (url.pathname === "/upload")
      uploads.push({ name: url.searchParams.get("name"), body: Buffer.concat(await request.toArray()) });
    if (url.pathname === "/data")
      return response.writeHead(200, { "content-disposition": 'attachment; filename="data.bin"' }).end(BYTES);
    response.writeHead(200, { "content-type": "text/html" }).end(`<title>Files</title><a href="/data">get</a>
      <input type=file onchange="fetch('/upload?name=' + files[0].name, {method: 'POST', body: files[0]})">`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => void server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`, uploads, close };
}

export async function rawSocket(url: string) {
  const socket = new WebSocket(url, { maxPayload: 0 }).on("error", () => {});
  const closed = new Promise<number>((done) => socket.once("close", done));
  await once(socket, "open");
  /** Sends text as it is, and gives the next reply. */
  const exchange = (text: string | Buffer) =>
    new Promise<any>((done) => {
      const listen = (data: Buffer) => {
        const message = JSON.parse(String(data));
        if (message.method) return;
        socket.off("message", listen);
        done(message);
      };
      socket.on("message", listen).send(text);
    });
  return { socket, closed, exchange };
}

/** The HTTP status that an upgrade gets. */
export function upgradeStatus(url: string, headers: Record<string, string> = {}) {
  return new Promise<number | undefined>((resolve, reject) => {
    const socket = new WebSocket(url, { headers }).on("error", reject);
    socket.on("open", () => socket.close()).on("close", () => resolve(101));
    socket.on("unexpected-response", (_, response) => resolve(response.resume().statusCode));
  });
}

export async function getText(url: string, headers: Record<string, string> = {}) {
  const [response] = await once(get(url, { headers, agent: false }), "response");
  return { status: response.statusCode, body: Buffer.concat(await response.toArray()).toString() };
}
