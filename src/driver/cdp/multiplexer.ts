import type { Protocol } from "devtools-protocol";
import { type Channel, parseMessage, peek, toJson } from "../channel.js";
import { disconnected, type Message } from "../rpc.js";
import { cdpOver } from "./connect.js";
import { type CdpSession, ignoreGone } from "./session.js";

/** The protocol's ids are 32-bit, and a gateway in between keeps the highest for itself. */
const MAX_ID = 2 ** 30;
const LAST_KEY = /,"sessionId":"([\w-]+)"\}$/;
const NO_SUCH_SESSION = { code: -32001, message: "Session with given id not found." };

interface Client {
  /** The session that this client's messages go to when they name none. */
  readonly root: string | undefined;
  receive(json: Buffer): void;
  end(): void;
}

/**
 * Shares one CDP connection. Each client gets a session of its own on the browser, which has its own
 * events and auto-attach, and so cannot tell that it is not alone.
 */
export class Multiplexer {
  /** The connection's own session, which no client sees. */
  readonly root: CdpSession;
  readonly #clients = new Set<Client>();
  readonly #sessions = new Map<string | undefined, { owner: Client; parent?: string }>();
  /** By the id that the browser was given, since clients choose theirs freely. */
  readonly #pending = new Map<number, { client: Client } & Pick<Message, "id" | "sessionId">>();
  #lastId = 0;
  #open = true;

  constructor(private readonly connection: Channel) {
    this.root = cdpOver(this.#channelTo(undefined));
    connection.listen((json) => this.#route(json));
    void connection.closed.then(() => {
      this.#open = false;
      for (const client of this.#clients) client.end();
    });
  }

  /** Works as a new connection to the browser would, or as one to the tab with this id. */
  async openChannel(targetId?: string): Promise<Channel> {
    const { sessionId } = await (targetId
      ? this.root.send("Target.attachToTarget", { targetId, flatten: true })
      : this.root.send("Target.attachToBrowserTarget"));
    if (!this.#open) throw disconnected();
    return this.#channelTo(sessionId);
  }

  #channelTo(root: string | undefined): Channel {
    let resolveClosed = (): void => {};
    const closed = new Promise<void>((resolve) => {
      resolveClosed = resolve;
    });
    const client: Client = {
      root,
      receive: () => {},
      end: () => {
        this.#forget(client);
        resolveClosed();
      },
    };
    this.#clients.add(client);
    this.#sessions.set(root, { owner: client });
    return {
      closed,
      send: (message) => this.#send(client, message),
      listen(receive) {
        client.receive = receive;
      },
      close: async () => {
        if (!this.#clients.has(client)) return;
        client.end();
        // Not awaited, since the browser may be frozen. It is still ahead of any later command.
        if (root) this.root.send("Target.detachFromTarget", { sessionId: root }).catch(ignoreGone);
        else await this.connection.close();
      },
    };
  }

  async #send(client: Client, { id, method, params, sessionId = client.root }: Message): Promise<void> {
    if (!this.#clients.has(client)) return;
    if (this.#sessions.get(sessionId)?.owner !== client)
      return client.receive(toJson({ id, error: NO_SUCH_SESSION }));
    const ownId = (this.#lastId++ % MAX_ID) + 1;
    this.#pending.set(ownId, { client, id, sessionId });
    try {
      await this.connection.send({ id: ownId, method, params, sessionId });
    } catch (error) {
      this.#pending.delete(ownId);
      throw error;
    }
  }

  /** Only a message's two ends are read and changed, where its id and its session are. */
  #route(received: Buffer): void {
    const json = peek(received) && lastKey(received) ? received : inChromiumOrder(received);
    const start = json && peek(json);
    if (!json || !start) return;
    const [ending = "}", sessionId] = lastKey(json) ?? [];
    const asked = start.id === undefined ? undefined : this.#pending.get(start.id);
    if (start.id !== undefined) this.#pending.delete(start.id);
    const client = start.method ? this.#sessions.get(sessionId)?.owner : asked?.client;
    if (!client) return;
    if (start.method === "Target.attachedToTarget" || start.method === "Target.detachedFromTarget")
      this.#trackSession(client, parseMessage(json));

    const isRoot = sessionId === client.root;
    if (!asked && !isRoot) client.receive(json);
    else {
      const body = json.subarray(asked ? json.indexOf(",") : 0, -ending.length);
      const head = Buffer.from(asked ? `{"id":${asked.id}` : "");
      client.receive(Buffer.concat([head, body, Buffer.from(isRoot ? "}" : ending)]));
    }
  }

  #trackSession(owner: Client, event: Message | undefined): void {
    const { sessionId } = (event?.params ?? {}) as Partial<Protocol.Target.DetachedFromTargetEvent>;
    if (!sessionId) return;
    if (event?.method === "Target.detachedFromTarget") this.#dropSession(sessionId);
    else this.#sessions.set(sessionId, { owner, parent: event?.sessionId });
  }

  /** The browser does not announce the end of the sessions under one that has ended. */
  #dropSession(sessionId: string): void {
    const owner = this.#sessions.get(sessionId)?.owner;
    if (owner?.root === sessionId) owner.end();
    this.#sessions.delete(sessionId);
    for (const [id, asked] of this.#pending) if (asked.sessionId === sessionId) this.#pending.delete(id);
    for (const [id, { parent }] of this.#sessions) if (id && parent === sessionId) this.#dropSession(id);
  }

  #forget(client: Client): void {
    this.#clients.delete(client);
    for (const [id, { owner }] of this.#sessions) if (owner === client) this.#sessions.delete(id);
    for (const [id, asked] of this.#pending) if (asked.client === client) this.#pending.delete(id);
  }
}

function lastKey(json: Buffer): RegExpExecArray | null {
  return LAST_KEY.exec(json.toString("latin1", Math.max(0, json.length - 128)));
}

function inChromiumOrder(json: Buffer): Buffer | undefined {
  const message = parseMessage(json);
  if (!message) return undefined;
  const { id, method, sessionId, ...rest } = message;
  return toJson({ id, method, ...rest, sessionId });
}
