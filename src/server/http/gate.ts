import type { IncomingMessage } from "node:http";
import type { Logger } from "pino";
import type { Credentials } from "../access/credentials.js";
import { SpentKeyError } from "../access/keys.js";
import { RateLimit, RateLimitError } from "../access/rate.js";
import type { AuditLog } from "../audit.js";
import type { NewAuditEntry } from "../backend/backend.js";
import type { Caller } from "../context.js";
import { logError } from "../log.js";
import { type Failure, failureOf } from "./failure.js";
import type { Front } from "./front.js";

/** What is known so far of one request, upgrade or message. It ends as an audit entry. */
export type AuditedRequest = Omit<NewAuditEntry, "at" | "outcome">;

/** An address that shows no working key gets this part of a key's rate. */
const STRANGERS_SHARE = 0.1;

/** What every way into the server shares: who is calling, how often they may, and the record of it. */
export class Gate {
  readonly #keyRate: RateLimit;
  readonly #strangerRate: RateLimit;

  constructor(
    readonly front: Front,
    readonly credentials: Credentials,
    private readonly audit: AuditLog,
    private readonly log: Logger,
    perMinute: number,
  ) {
    this.#keyRate = new RateLimit(perMinute);
    this.#strangerRate = new RateLimit(Math.ceil(perMinute * STRANGERS_SHARE));
  }

  visit(action: string, request: IncomingMessage): AuditedRequest {
    return { action, address: this.front.address(request) };
  }

  /** Names the caller, and counts the visit against their key's rate. Each `lane` has a rate of its own. */
  count(visit: AuditedRequest, { user, keyId }: Caller, lane = ""): void {
    visit.user = user;
    visit.keyId = keyId;
    this.#keyRate.take(keyId + lane);
  }

  allow(visit: AuditedRequest): void {
    this.audit.add({ ...visit, outcome: "allowed" });
    if (this.log.isLevelEnabled("debug")) this.log.debug(logged(visit), "allowed");
  }

  /** Records why a visit came to nothing, and gives the answer to it. */
  refuse(visit: AuditedRequest, given: unknown): Failure {
    let cause = given;
    try {
      if (visit.keyId === undefined) this.#strangerRate.take(visit.address ?? "");
    } catch (error) {
      cause = error;
    }
    const failure = failureOf(cause);
    if (cause instanceof RateLimitError && cause.repeated) return failure;
    const { status, outcome, error } = failure;
    const spent = cause instanceof SpentKeyError && { user: cause.key.user, keyId: cause.key.id };
    const entry = { ...visit, ...spent, code: error.code };
    this.audit.add({ ...entry, outcome });
    if (status >= 500) logError(this.log, cause);
    this.log[status === 404 || status === 409 ? "debug" : "info"]({ ...logged(entry), status }, outcome);
    return failure;
  }
}

function logged({ action, user, keyId, address, sessionId, code }: AuditedRequest): object {
  return { action, user, keyId, address, sessionId, code };
}
