import { randomBytes, randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import type * as z from "zod";
import { type ErrorCode, hasCode, PspError } from "../../base/errors.js";
import type { ApiError } from "../../contract/api.js";
import type { BrowserInfo, ConnectResponse, connectRequestSchema } from "../../contract/browsers.js";
import type { BrowserSession } from "../../driver/cdp/session.js";
import type { Access, Caller, Need, ServerContext, Upgrade } from "../context.js";
import { auditAttachment } from "./audit.js";
import { chooseProvider, type ProviderFor } from "./provider.js";
import { CLOSE_TOPIC, ENTRY_TTL_MS, type Entry, noSuchBrowser, prefixOf, registryOf } from "./registry.js";
import { connectOnReplica, ownAddress, passOn } from "./replicas.js";
import { Running } from "./running.js";
import { serveBrowser } from "./serve-browser.js";

const CLOSE_MS = 120_000;
const POLL_MS = 100;

export interface Started extends Pick<ConnectResponse, "browser" | "notices"> {
  running: Running;
}

/** This replica's browsers, and its way to those of the others. */
export class Browsers {
  readonly #running = new Map<string, Running>();
  readonly #starting = new Set<Promise<unknown>>();
  readonly provider: Promise<ProviderFor>;

  constructor(private readonly context: ServerContext) {
    this.provider = chooseProvider(context);
  }

  get count(): number {
    return this.#running.size;
  }

  async start(
    access: Access,
    request: z.output<typeof connectRequestSchema>,
    left: AbortSignal,
  ): Promise<Started> {
    const { max } = this.context.options.browsers;
    if (this.#running.size + this.#starting.size >= max) {
      throw new PspError(
        "browser_limit",
        `This server already runs as many browsers as it may (${max}).`,
        "Close one with `psp connect --close ID`, try again later, or ask its operator to raise the limit.",
      );
    }
    const timeout = AbortSignal.timeout(Math.ceil(request.timeout));
    const starting = this.#start(access, request, AbortSignal.any([timeout, left, this.context.stopping]));
    this.#starting.add(starting);
    try {
      return await starting;
    } catch (cause) {
      if (!hasCode(cause, "cancelled") || !timeout.aborted) throw cause;
      const message = `The browser was not ready within ${request.timeout} ms.`;
      throw new PspError("timeout", message, "Give a longer timeout.", { cause });
    } finally {
      this.#starting.delete(starting);
    }
  }

  async #start(
    access: Access,
    request: z.output<typeof connectRequestSchema>,
    signal: AbortSignal,
  ): Promise<Started> {
    const { context } = this;
    const { caller, session } = access;
    const { headless, allowLoggedOut, timeout } = request;
    const { provider, idleMs: idleTimeoutMs } = context.options.browsers;
    const id = randomUUID();
    const token = randomBytes(32).toString("base64url");
    const address = await ownAddress(context);
    const notices: string[] = [];
    let onNotice = (notice: string): unknown => notices.push(notice);
    const app = context.appFor(access);
    const served = await serveBrowser(
      session.id,
      {
        signal,
        allowLoggedOut,
        provider: (await this.provider)(headless, app),
        // The other half is for the start, so that a session that stays in use is reported as that.
        waitMs: timeout / 2,
        purpose: `browser ${id}`,
        prefix: prefixOf(id),
        gate: { token, hostnames: "checked", origins: context.options.allowOrigins },
        onNotice: (notice) => onNotice(notice),
        onEvent: (event) => auditAttachment(context, access, event),
      },
      app,
    );
    onNotice = (notice) => context.log.warn({ browserId: id }, notice);
    const browser: BrowserInfo = {
      id,
      sessionId: session.id,
      sessionName: session.name,
      startedBy: caller.user,
      startedAt: new Date().toISOString(),
      provider,
      headless,
      renewing: served.renewing,
      replica: context.replicaId,
      idleTimeoutMs,
    };
    const needs: Need[] = allowLoggedOut ? ["connect", "write"] : ["connect"];
    const running = new Running(context, access, needs, served, { browser, token, address });
    this.#running.set(id, running);
    void running.closed.then(() => this.#running.delete(id));
    try {
      await running.register();
      // A revocation during the start found no browser to end.
      if (!(await context.stillAllowed(access, "connect")))
        throw new PspError(
          "forbidden",
          "The key or the share was revoked meanwhile.",
          "Ask the session's owner.",
        );
      await context.notify(
        { sessionId: session.id },
        { type: "browser.opened", sessionId: session.id, browser },
      );
    } catch (error) {
      await running.close("lost");
      throw error;
    }
    return { running, browser, notices };
  }

  /** Of any replica. One whose session the caller may not see is as good as absent. */
  async find(caller: Caller, id: string, need: Need): Promise<{ entry: Entry; access: Access }> {
    const entry = await this.#entry(id);
    const access = await this.context
      .authorize(caller, entry.browser.sessionId, need)
      .catch((error: unknown) => {
        throw hasCode(error, "session_not_found") ? noSuchBrowser() : error;
      });
    return { entry, access };
  }

  async #entry(id: string): Promise<Entry> {
    const entry = (await registryOf(this.context).get(id))?.value;
    if (!entry || entry.ended) throw noSuchBrowser();
    return entry;
  }

  /** Resolves once its state is written back, wherever it runs. */
  async close(id: string): Promise<void> {
    const error = await (this.#running.get(id)?.close("requested") ?? this.#closeElsewhere(id));
    if (error)
      throw new PspError(error.code as ErrorCode, `The browser has closed. ${error.message}`, error.fix);
  }

  /** The entry carries the wish and the outcome, so that a lost event only delays them. */
  async #closeElsewhere(id: string): Promise<ApiError | undefined> {
    const registry = registryOf(this.context);
    await registry.update(id, (current) => {
      if (!current || current.value.wanted) return undefined;
      return { owner: current.owner, value: { ...current.value, wanted: true }, ttlMs: ENTRY_TTL_MS };
    });
    await this.context.publish(CLOSE_TOPIC, id);
    for (const deadline = Date.now() + CLOSE_MS; Date.now() < deadline; await delay(POLL_MS)) {
      const entry = (await registry.get(id))?.value;
      if (entry?.ended) return entry.ended.error;
      if (entry) continue;
      const message = "Its replica has stopped, so whatever the site renewed since the last save is lost.";
      return { code: "browser_disconnected", message, fix: "Check the login with `psp check NAME --fresh`." };
    }
    throw new PspError("timeout", "The browser's replica is still closing it.", "Look again in a moment.");
  }

  /** Each of this replica's browsers that `concerns` picks asks again whether it may go on. */
  review(concerns: (access: Access, id: string) => boolean): void {
    for (const [id, running] of this.#running) if (concerns(running.access, id)) void running.review();
  }

  /** A WebSocket to a browser's gateway, which may have landed on any replica. */
  async upgrade({ request, socket, head, audited }: Upgrade): Promise<void> {
    const [id = ""] = (request.url ?? "").slice(prefixOf("").length).split(/[/?]/);
    const here = this.#running.get(id);
    if (here) here.served.gateway.upgrade(request, socket, head, audited.address);
    else await passOn(request, socket, head, (await this.#entry(id)).address);
  }

  /**
   * A session on a browser for a caller who may connect, whichever replica runs it. It is confined as
   * any client is, and keeps the browser from being idle. The caller watches for the end of its own access.
   */
  async connect(caller: Caller, id: string): Promise<Required<BrowserSession>> {
    const { entry } = await this.find(caller, id, "connect");
    return this.#running.get(id)?.served.gateway.connect() ?? connectOnReplica(entry);
  }

  async shutDown(): Promise<void> {
    const closeAll = (): Promise<unknown> =>
      Promise.all([...this.#running.values()].map((one) => one.close("shutdown")));
    await Promise.all([closeAll(), Promise.allSettled(this.#starting).then(closeAll)]);
  }
}
