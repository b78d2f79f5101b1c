import { once } from "node:events";
import { createServer as createHttpServer, type IncomingMessage, type ServerResponse } from "node:http";
import { toNodeHandler, toWebRequest } from "@modelcontextprotocol/node";
import { createMcpHandler, isLegacyRequest } from "@modelcontextprotocol/server";
import { refusalOf } from "../http/guards.js";
import { listen } from "../http/listen.js";
import { serverToken } from "../http/token.js";
import { HttpClients } from "./http-clients.js";
import { createServer, type McpService } from "./server.js";

/** Longer than a client's, so that a tool call is never sent down a connection that is being closed. */
const KEEP_ALIVE_MS = 75_000;
const PATH = "/mcp";
const MAX_BODY_BYTES = 4 * 1024 * 1024;

export interface HttpOptions {
  port: number;
  signal: AbortSignal;
  /** `tokenFile` is set unless the token came from PSP_API_KEY. */
  onReady(ready: { url: string; tokenFile?: string }): void;
}

/** Serves Streamable HTTP on loopback until `signal` aborts, and then writes everything back. */
export async function serveOverHttp(
  service: McpService,
  { port, signal, onReady }: HttpOptions,
): Promise<void> {
  const { token, file } = await serverToken("mcp-token", service.app.settings);
  const clients = new HttpClients(service);
  const stateless = createMcpHandler(() => createServer(service, clients), { legacy: "reject" });
  const serveStateless = toNodeHandler(stateless);

  const serve = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    const refusal = refusalOf(request.headers, { token });
    if (refusal) return refuse(response, refusal.status, refusal.message, refusal.headers);
    if (request.url?.split("?")[0] !== PATH) return refuse(response, 404, `The MCP endpoint is ${PATH}.`);
    if (signal.aborted) return refuse(response, 503, "The server is stopping.");
    let body: unknown;
    if (request.method === "POST") {
      const text = await readBody(request);
      if (text === undefined)
        return refuse(response, 413, `A request may be ${MAX_BODY_BYTES} bytes at most.`);
      try {
        body = JSON.parse(text);
      } catch {
        return refuse(response, 400, "The request is not JSON.");
      }
    }
    if (!(await isLegacyRequest(await toWebRequest(request, body), body)))
      return serveStateless(request, response, body);
    if (!(await clients.serveSession(request, response, body)))
      refuse(response, 404, "That session has ended.");
  };
  const server = createHttpServer({ keepAliveTimeout: KEEP_ALIVE_MS }, (request, response) =>
    serve(request, response).catch((error: Error) => {
      // The error itself may quote the request.
      service.app.log(`A request could not be handled (${error.name}).`);
      if (response.headersSent) response.destroy();
      else refuse(response, 500, "The request could not be handled.");
    }),
  );
  onReady({ url: `http://127.0.0.1:${await listen(server, "127.0.0.1", port)}${PATH}`, tokenFile: file });

  if (!signal.aborted) await once(signal, "abort");
  server.close();
  await stateless.close();
  await clients.close();
  server.closeAllConnections();
}

/** Undefined if it is too large. The rest is still read, so that the client gets to hear the answer. */
async function readBody(request: IncomingMessage): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request) {
    size += chunk.length;
    if (size <= MAX_BODY_BYTES) chunks.push(chunk);
  }
  return size > MAX_BODY_BYTES ? undefined : Buffer.concat(chunks).toString();
}

function refuse(response: ServerResponse, status: number, message: string, headers = {}): void {
  response
    .writeHead(status, { "content-type": "application/json", ...headers })
    .end(JSON.stringify({ jsonrpc: "2.0", id: null, error: { code: -32000, message } }));
}
