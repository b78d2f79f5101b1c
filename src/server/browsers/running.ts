import { Mutex } from "async-mutex";
import { PspError } from "../../base/errors.js";
import type { ApiError } from "../../contract/api.js";
import type { CloseReason } from "../../contract/browsers.js";
import { auditedSession } from "../audit.js";
import type { Access, Need, ServerContext } from "../context.js";
import { ENTRY_TTL_MS, type Entry, registryOf } from "./registry.js";
import type { ServedBrowser } from "./serve-browser.js";

const REVIEW_MS = 4000;

const FAREWELLS: Record<CloseReason, string> = {
  requested: "The browser was closed.",
  idle: "The browser was idle for too long.",
  revoked: "The key or the share was revoked.",
  deleted: "The session was deleted.",
  lost: "The browser or its lease has gone.",
  shutdown: "The server is shutting down.",
};

/** A browser of this replica's, from its start to its write-back. */
export class Running {
  /** Resolves once it has closed, with why its state was not written back, if it was not. */
  readonly closed: Promise<ApiError | undefined>;
  readonly #timer: NodeJS.Timeout;
  #close: (reason: CloseReason) => void = () => {};
  readonly #registering = new Mutex();

  constructor(
    private readonly context: ServerContext,
    readonly access: Access,
    private readonly needs: Need[],
    readonly served: ServedBrowser,
    private readonly entry: Entry,
  ) {
    this.closed = new Promise<CloseReason>((resolve) => {
      this.#close = resolve;
    }).then((reason) => this.#end(reason));
    const everyMs = Math.min(REVIEW_MS, Math.max(entry.browser.idleTimeoutMs / 4, 100));
    this.#timer = setInterval(() => this.review(), everyMs);
    // Deleting a session also ends its lease, and is the better reason.
    const lost = (): void => void this.review().finally(() => this.#close("lost"));
    if (served.lost.aborted) lost();
    served.lost.addEventListener("abort", lost);
    void served.gateway.ended.then(() => this.#close("lost"));
  }

  /** The first reason stands. */
  close(reason: CloseReason): Promise<ApiError | undefined> {
    this.#close(reason);
    return this.closed;
  }

  /** Tells the other replicas of it, and closes it if it is idle, unwanted or no longer allowed. */
  async review(): Promise<void> {
    const { context, access, entry } = this;
    if (Date.now() - this.served.gateway.lastActivity() > entry.browser.idleTimeoutMs) this.#close("idle");
    try {
      if ((await this.register())?.wanted) this.#close("requested");
      for (const need of this.needs) {
        if (await context.stillAllowed(access, need)) continue;
        const exists = await context.appFor(access).store?.find(access.session.id);
        return this.#close(exists ? "revoked" : "deleted");
      }
    } catch (error) {
      // While the database is away nothing can be revoked, and the lease ends a browser that waits too long.
      context.logError(error);
    }
  }

  register(more: Partial<Entry> = {}): Promise<Entry | undefined> {
    Object.assign(this.entry, more);
    return this.#registering.runExclusive(() =>
      registryOf(this.context).update(this.entry.browser.id, (current) => ({
        owner: this.access.session.owner,
        value: { ...current?.value, ...this.entry },
        ttlMs: ENTRY_TTL_MS,
      })),
    );
  }

  async #end(reason: CloseReason): Promise<ApiError | undefined> {
    const { context } = this;
    const { caller, session } = this.access;
    const browserId = this.entry.browser.id;
    const ending = this.served[reason === "deleted" ? "abandon" : "finish"](FAREWELLS[reason]);
    const error = await ending.then(
      () => undefined,
      (cause: unknown): ApiError => {
        context.logError(cause);
        const { code, message, fix } = cause instanceof PspError ? cause : UNEXPECTED;
        return { code, message, fix };
      },
    );
    clearInterval(this.#timer);
    context.audit({
      action: "browserClosed",
      outcome: error ? "failed" : "allowed",
      code: error?.code,
      detail: reason,
      user: caller.user,
      keyId: caller.keyId,
      ...auditedSession(this.access.session),
    });
    await this.register({ ended: { error } }).catch(context.logError);
    const audience =
      reason === "deleted" ? { users: [session.owner, caller.user] } : { sessionId: session.id };
    await context
      .notify(audience, { type: "browser.closed", sessionId: session.id, browserId, reason, error })
      .catch(context.logError);
    return error;
  }
}

const UNEXPECTED: ApiError = {
  code: "internal",
  message: "The browser has closed, but the server met an unexpected error while saving its state.",
  fix: "Check the login with `psp check NAME --fresh`, and tell the server's operator.",
};
