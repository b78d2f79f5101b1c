import { PspError } from "../../base/errors.js";

const MINUTE_MS = 60_000;
const AUDIT_EVERY_MS = 10_000;

export class RateLimitError extends PspError {
  constructor(
    perMinute: number,
    readonly retrySeconds: number,
    /** A refusal like it was audited recently. This one is left out, so that a flood cannot fill the audit. */
    readonly repeated: boolean,
  ) {
    super(
      "rate_limited",
      `That is more than the limit of ${perMinute} requests a minute.`,
      "Slow down, or ask the server's operator to raise --rate-limit.",
    );
  }
}

/** A token bucket for each name, which holds a minute's requests and refills evenly. */
export class RateLimit {
  readonly #buckets = new Map<string, { left: number; at: number; auditedAt: number }>();
  #sweptAt = 0;

  /** 0 is no limit. */
  constructor(private readonly perMinute: number) {}

  take(name: string): void {
    const { perMinute } = this;
    if (perMinute === 0) return;
    const now = performance.now();
    if (now - this.#sweptAt > MINUTE_MS) this.#sweep(now);
    const bucket = this.#buckets.get(name) ?? { left: perMinute, at: now, auditedAt: -AUDIT_EVERY_MS };
    this.#buckets.set(name, bucket);
    bucket.left = Math.min(perMinute, bucket.left + ((now - bucket.at) * perMinute) / MINUTE_MS);
    bucket.at = now;
    if (bucket.left >= 1) {
      bucket.left--;
      return;
    }
    const repeated = now - bucket.auditedAt < AUDIT_EVERY_MS;
    if (!repeated) bucket.auditedAt = now;
    throw new RateLimitError(perMinute, Math.ceil(((1 - bucket.left) * 60) / perMinute), repeated);
  }

  #sweep(now: number): void {
    this.#sweptAt = now;
    for (const [name, { at }] of this.#buckets) if (now - at > MINUTE_MS) this.#buckets.delete(name);
  }
}
