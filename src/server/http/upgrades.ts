import { type IncomingMessage, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import { PspError } from "../../base/errors.js";
import { SOCKET_PATH } from "../../contract/api.js";
import type { Caller, UpgradeHandler } from "../context.js";
import { shuttingDown } from "./failure.js";
import type { AuditedRequest, Gate } from "./gate.js";

/** Hands each WebSocket to the part that has its path, once its Host and Origin have passed. */
export class Upgrades {
  readonly #handlers = new Map<string, UpgradeHandler>();
  readonly #visits = new WeakMap<IncomingMessage, AuditedRequest>();

  constructor(
    private readonly gate: Gate,
    private readonly stopping: AbortSignal,
  ) {}

  add(prefix: string, handler: UpgradeHandler): void {
    this.#handlers.set(prefix, handler);
  }

  async authenticate(request: IncomingMessage): Promise<Caller> {
    const caller = await this.gate.credentials.ofUpgrade(request);
    this.gate.count(this.visitOf(request), caller);
    return caller;
  }

  visitOf(request: IncomingMessage): AuditedRequest {
    const visit = this.#visits.get(request) ?? this.gate.visit("openSocket", request);
    this.#visits.set(request, visit);
    return visit;
  }

  async handle(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    socket.on("error", () => socket.destroy());
    const visit = this.visitOf(request);
    try {
      this.gate.front.admit(request, "upgrade");
      if (this.stopping.aborted) throw shuttingDown();
      const [, handler] = [...this.#handlers].find(([prefix]) => request.url?.startsWith(prefix)) ?? [];
      if (!handler) throw new PspError("not_found", "There is no such WebSocket.", `Use ${SOCKET_PATH}.`);
      await handler(request, socket, head, visit.address);
    } catch (cause) {
      const { status, headers, error } = this.gate.refuse(visit, cause);
      const body = JSON.stringify({ error });
      const fields = Object.entries({
        ...headers,
        connection: "close",
        "content-type": "application/json",
        "content-length": Buffer.byteLength(body),
      }).map(([name, value]) => `${name}: ${value}\r\n`);
      socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${fields.join("")}\r\n${body}`, () =>
        socket.destroy(),
      );
    }
  }
}
