import { randomUUID } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { NodeStreamableHTTPServerTransport } from "@modelcontextprotocol/node";
import { badUsage } from "../base/errors.js";
import { McpContext } from "./agent/context.js";
import { createServer, type McpContexts, type McpService, oneContext } from "./server.js";

/** How long a client whose event stream broke has to open another. */
const RECONNECT_MS = 5000;
/** How long a client that holds nothing is remembered. */
const FORGET_MS = 60 * 60_000;
const SWEEP_MS = 60_000;

interface Client {
  mcp: McpContext;
  /** Requests that are open now. */
  open: number;
  lastAt: number;
  /** Only a client of the 2025 protocols has a session of its own. */
  transport?: NodeStreamableHTTPServerTransport;
  reconnectTimer?: NodeJS.Timeout;
}

/** Gives each HTTP client a context of its own, so that none acts in another's current session. */
export class HttpClients implements McpContexts {
  readonly byHandle = true;
  /** By session id or by handle. */
  readonly #known = new Map<string, Client>();
  readonly #clients = new Set<Client>();
  readonly #sweeper = setInterval(() => this.#sweep(), SWEEP_MS).unref();

  constructor(private readonly service: McpService) {}

  /** For the stateless protocol. A call with no handle gets an empty context. */
  async withContext<T>(
    handle: string | undefined,
    work: (mcp: McpContext, handle: () => string | undefined) => Promise<T>,
  ): Promise<T> {
    const client = handle === undefined ? this.#add() : this.#known.get(handle);
    if (!client || client.transport)
      throw badUsage("That `client` value is not known here.", "Call session_load without one.");
    let id = handle;
    client.open += 1;
    try {
      return await work(client.mcp, () => {
        if (id === undefined && !client.mcp.isEmpty) {
          id = randomUUID();
          this.#known.set(id, client);
        }
        return id;
      });
    } finally {
      client.open -= 1;
      client.lastAt = Date.now();
      // No handle was given out, so no later call can reach this context.
      if (id === undefined) await this.#drop(client, "its call failed");
    }
  }

  /** For the 2025 protocols, which name a session in a header. */
  async serveSession(request: IncomingMessage, response: ServerResponse, body: unknown): Promise<boolean> {
    const id = request.headers["mcp-session-id"];
    const client = id === undefined ? await this.#connect() : this.#known.get(String(id));
    if (!client?.transport) return false;
    const { transport, mcp } = client;
    client.open += 1;
    clearTimeout(client.reconnectTimer);
    response.on("close", () => {
      client.open -= 1;
      client.lastAt = Date.now();
      if (transport.sessionId === undefined) void transport.close();
      // A client keeps this stream open for as long as it lives.
      else if (request.method === "GET" && response.statusCode === 200)
        client.reconnectTimer = setTimeout(() => mcp.clear("the client went away"), RECONNECT_MS).unref();
    });
    await transport.handleRequest(request, response, body);
    return true;
  }

  async close(): Promise<void> {
    clearInterval(this.#sweeper);
    await Promise.all([...this.#clients].map((client) => this.#drop(client, "the server was stopped")));
  }

  #add(): Client {
    const client = { mcp: new McpContext(this.service.app), open: 0, lastAt: Date.now() };
    this.#clients.add(client);
    return client;
  }

  async #connect(): Promise<Client> {
    const client = this.#add();
    client.transport = new NodeStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void this.#known.set(id, client),
    });
    const server = createServer(this.service, oneContext(client.mcp));
    server.server.onclose = () => void this.#drop(client, "the client went away");
    await server.connect(client.transport);
    return client;
  }

  async #drop(client: Client, why: string): Promise<void> {
    const { transport } = client;
    client.transport = undefined;
    clearTimeout(client.reconnectTimer);
    for (const [id, known] of this.#known) if (known === client) this.#known.delete(id);
    await Promise.all([client.mcp.clear(why), transport?.close()]);
    this.#clients.delete(client);
  }

  #sweep(): void {
    for (const client of this.#clients) {
      const { open, mcp, lastAt } = client;
      if (open === 0 && mcp.isEmpty && Date.now() - lastAt > FORGET_MS)
        void this.#drop(client, "it was idle");
    }
  }
}
