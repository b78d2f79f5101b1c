import { setTimeout as delay } from "node:timers/promises";
import { badUsage, PspError } from "../base/errors.js";
import { cancelled } from "../system/deadline.js";
import type { Environment } from "../system/settings.js";

// What the clients of outside services share: settings, retries and errors.

export interface Service {
  name: string;
  /** What an id stands for there. */
  thing: string;
  keyVariable: string;
  urlVariable: string;
  defaultUrl: string;
}

export interface Account extends Service {
  key: string;
  baseUrl: string;
}

/** A failed request. With no `status`, no answer came. */
export class Refusal extends Error {
  constructor(
    readonly status?: number,
    readonly body?: unknown,
    readonly retryAfter?: string | null,
  ) {
    super("The request failed.");
  }
}

export const REQUEST_TIMEOUT_MS = 60_000;
const RETRIES = 2;
const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 30_000;
const MAX_QUOTE = 200;

export function accountFor(service: Service, env: Environment): Account {
  const { name, keyVariable, urlVariable } = service;
  const key = env[keyVariable]?.trim() ?? "";
  // An HTTP client's own complaint about a bad header would quote it.
  if (!/^[!-~]+$/.test(key)) {
    const message = `${keyVariable} ${key ? "holds a character that no key has" : "is not set"}.`;
    throw new PspError("provider_unauthorized", message, `Set it to the key of your ${name} account.`);
  }
  const baseUrl = env[urlVariable]?.trim() || service.defaultUrl;
  if (!/^https?:\/\//i.test(baseUrl) || !URL.canParse(baseUrl)) {
    const fix = `Unset it, or give an address such as ${service.defaultUrl}.`;
    throw badUsage(`${urlVariable} is not an http or https URL.`, fix);
  }
  return { ...service, key, baseUrl: baseUrl.replace(/\/+$/, "") };
}

/** An id becomes part of a path. A wrong one is not quoted, since it may be a key or a connect URL. */
export function checkId({ name, thing }: Service, id: string): void {
  if (/^[\w-]{1,128}$/.test(id)) return;
  const fix = `Copy the id from ${name}. It has only letters, digits and dashes.`;
  throw badUsage(`That is not the id of a ${name} ${thing}.`, fix);
}

/**
 * Runs `attempt`, which throws a Refusal, and repeats it twice at most. A request that `creates`
 * something is repeated only after a 429: after any other failure the thing may exist.
 */
export async function request<T>(
  account: Account,
  attempt: () => Promise<T>,
  { signal, creates = false }: { signal?: AbortSignal; creates?: boolean } = {},
): Promise<T> {
  for (let retry = 0; ; retry++) {
    if (signal?.aborted) throw cancelled();
    try {
      return await attempt();
    } catch (error) {
      if (signal?.aborted) throw cancelled();
      if (!(error instanceof Refusal)) throw error;
      const { status = 500 } = error;
      const pause = askedPause(error.retryAfter) ?? FIRST_PAUSE_MS * 2 ** retry;
      const passing = status === 429 || (!creates && (status === 408 || status >= 500));
      if (!passing || retry === RETRIES || pause > LONGEST_PAUSE_MS) throw explain(account, error);
      // An abort ends the pause, and the next turn reports it.
      await delay(pause, undefined, { signal }).catch(() => {});
    }
  }
}

function askedPause(header: string | null | undefined): number | undefined {
  if (!header) return undefined;
  const ms = /^[\d.]+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(ms, 0);
}

function explain(account: Account, { status, body, retryAfter }: Refusal): PspError {
  const { name, thing, keyVariable, urlVariable } = account;
  if (status === undefined) {
    const message = `${name} did not answer at ${new URL(account.baseUrl).host}.`;
    return new PspError("provider_error", message, `Check the network, and ${urlVariable} if it is set.`);
  }
  const answer = `HTTP ${status}${quote(body, account.key)}`;
  if (status === 401 || status === 403) {
    const fix = `Check ${keyVariable}, and that its account and plan allow this.`;
    return new PspError("provider_unauthorized", `${name} refused the request (${answer}).`, fix);
  }
  if (status === 429) {
    const seconds = Math.ceil((askedPause(retryAfter) ?? 0) / 1000);
    const fix = `Try again ${seconds > 0 ? `in ${seconds} s` : "later"}, or end one of the account's running sessions.`;
    return new PspError("provider_rate_limited", `The ${name} account is at its limit (${answer}).`, fix);
  }
  const fixes: Record<number, string> = {
    402: `Check the plan and the balance of your ${name} account.`,
    404: `Check the ${thing}'s id, and that it belongs to the account of ${keyVariable}.`,
  };
  const fix = fixes[status] ?? `Try again; if it persists, see ${name}'s status page.`;
  return new PspError("provider_error", `${name} could not serve that ${thing} (${answer}).`, fix);
}

/** The service's own words, without the key, any URL, or anything as long as a token. */
function quote(body: unknown, key: string): string {
  const { message } = Object(body) as { message?: unknown };
  if (typeof message !== "string" || !message) return "";
  const safe = message.replaceAll(key, "…").replace(/\S+:\/\/\S+|\S{32,}/g, "…");
  return `: ${safe.replace(/[\s\p{Cc}]+/gu, " ").slice(0, MAX_QUOTE)}`;
}

export function unexpectedAnswer({ name, urlVariable }: Account): PspError {
  const fix = `Check ${urlVariable} if it is set, and any proxy on the way.`;
  return new PspError(
    "provider_error",
    `${name} answered with something that its API does not describe.`,
    fix,
  );
}
