import { setTimeout as delay } from "node:timers/promises";
import pg from "pg";
import { decryptJson, encryptJson } from "../encrypt-json.js";
import { clientConfig, databaseError, type Query } from "./connection.js";

// Replicas send each other events as PostgreSQL notifications. They are sealed, since any user of the database may listen or notify.

const CHANNEL = "psp_events";
/** A notification holds under 8,000 bytes. Those of one transaction arrive together and in order. */
const PART_BYTES = 7900;
const PING_MS = 5000;
const RETRY_MS = 250;

/** Inside a transaction, it is sent only if that commits. */
export async function announce<Event>(query: Query, key: Buffer, event: Event): Promise<void> {
  const text = encryptJson(event, CHANNEL, key);
  const count = Math.ceil(text.length / PART_BYTES);
  const parts = Array.from(
    { length: count },
    (_, index) => `${index} ${count} ${text.slice(index * PART_BYTES, (index + 1) * PART_BYTES)}`,
  );
  await query(`select pg_notify('${CHANNEL}', part) from unnest($1::text[]) as part`, [parts]);
}

export interface ListenerHooks<Event> {
  onEvent(event: Event): void;
  /** It is listening again, and has missed whatever was sent meanwhile. */
  onResume(): void;
  onError(error: unknown): void;
}

/** Hears every replica's events on a connection of its own, which it makes again whenever that is lost. */
export class Listener<Event> {
  #client: pg.Client | undefined;
  #timer: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(
    private readonly url: string,
    private readonly key: Buffer,
    private readonly hooks: ListenerHooks<Event>,
  ) {}

  get listening(): boolean {
    return this.#client !== undefined;
  }

  async start(): Promise<void> {
    const client = new pg.Client({ ...clientConfig(this.url), query_timeout: 2 * PING_MS });
    const lost = (error: unknown): void => {
      if (this.#client !== client) return;
      void this.#drop();
      this.hooks.onError(databaseError(error));
      void this.#resume();
    };
    let text = "";
    client.on("error", lost).on("notification", ({ payload = "" }) => {
      const [index, count, part = ""] = payload.split(" ");
      text = index === "0" ? part : text + part;
      const event =
        Number(index) + 1 === Number(count) ? decryptJson<Event>(text, CHANNEL, this.key) : undefined;
      if (event) this.hooks.onEvent(event);
    });
    try {
      await client.connect();
      await client.query(`listen ${CHANNEL}`);
    } catch (error) {
      void client.end();
      throw databaseError(error);
    }
    this.#client = client;
    // A database that vanishes closes no connection, so it is asked now and then.
    this.#timer = setInterval(() => client.query("select").catch(lost), PING_MS);
    if (this.#stopped) await this.#drop();
  }

  stop(): Promise<void> {
    this.#stopped = true;
    return this.#drop();
  }

  async #drop(): Promise<void> {
    const client = this.#client;
    this.#client = undefined;
    clearInterval(this.#timer);
    await client?.end();
  }

  async #resume(): Promise<void> {
    while (!this.#stopped && !this.listening) {
      await this.start().catch(() => delay(RETRY_MS * (0.5 + Math.random())));
    }
    if (this.listening) this.hooks.onResume();
  }
}
