import { type IncomingMessage, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import { SOCKET_PATH } from "../../contract/api.js";
import type { Caller, UpgradeHandler } from "../context.js";
import type { AccessControl, AuditedRequest } from "./access-control.js";
import { noSuchSocket, shuttingDown } from "./failure.js";

/** Hands each WebSocket to the part that has its path, once its Host and Origin have passed. */
export class Upgrades {
  readonly #handlers = new Map<string, UpgradeHandler>();
  readonly #audited = new WeakMap<IncomingMessage, AuditedRequest>();

  constructor(
    private readonly accessControl: AccessControl,
    private readonly stopping: AbortSignal,
  ) {}

  add(prefix: string, handler: UpgradeHandler): void {
    this.#handlers.set(prefix, handler);
  }

  async authenticate(request: IncomingMessage): Promise<Caller> {
    const caller = await this.accessControl.credentials.ofUpgrade(request);
    this.accessControl.countAgainstKey(this.auditedOf(request), caller);
    return caller;
  }

  auditedOf(request: IncomingMessage): AuditedRequest {
    const audited = this.#audited.get(request) ?? this.accessControl.begin("openSocket", request);
    this.#audited.set(request, audited);
    return audited;
  }

  async handle(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    socket.on("error", () => socket.destroy());
    const audited = this.auditedOf(request);
    try {
      this.accessControl.network.checkHostAndOrigin(request, "upgrade");
      if (this.stopping.aborted) throw shuttingDown();
      const [, handler] = [...this.#handlers].find(([prefix]) => request.url?.startsWith(prefix)) ?? [];
      if (!handler) throw noSuchSocket(SOCKET_PATH);
      await handler(request, socket, head, audited.address);
    } catch (cause) {
      const { status, headers, error } = this.accessControl.refuse(audited, cause);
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
