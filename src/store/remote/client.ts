import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { setTimeout as delay } from "node:timers/promises";
import { badUsage, type ErrorCode, errorClass, hasCode, PspError } from "../../base/errors.js";
import { isRecord, jsonOrNothing } from "../../base/json.js";
import {
  type BodyOf,
  pathOf,
  type QueryOf,
  type ResponseOf,
  ROUTES,
  type RouteName,
} from "../../contract/api.js";
import { cancelled } from "../../system/deadline.js";
import { debug } from "../../system/debug.js";
import { readLimited } from "../../system/files.js";
import type { Settings } from "../../system/settings.js";
import { addressOf, adminKeyFor, localServerUrl } from "./local-server.js";

const DEFAULT_URL = "http://127.0.0.1:3000";
const TIMEOUT_MS = 60_000;
const LONGEST_PAUSE_MS = 2000;
const RATE_LIMIT_PATIENCE_MS = 10_000;

export interface ClientOptions {
  /** By default PSP_SERVER_URL, or else the server that was started from this PSP_HOME. */
  url?: string;
  onWarning?: (message: string) => void;
}

export interface RouteCall<Name extends RouteName> {
  /** For the `:id` and the like in the route's path. */
  params?: Record<string, string | number>;
  query?: QueryOf<Name>;
  body?: BodyOf<Name>;
  signal?: AbortSignal;
  /** For each try: a minute by default. */
  timeoutMs?: number;
  /** Keeps trying this long while the server is down. Only for a call that can safely arrive twice. */
  retryMs?: number;
  onRetry?: () => void;
}

const warned = new Set<string>();

/** The one HTTP client to a PSP server. Every failure is a PspError. */
export class ServerClient {
  static async open(
    settings: Pick<Settings, "pspHome" | "serverUrl" | "apiKey">,
    { url = settings.serverUrl, onWarning }: ClientOptions = {},
  ): Promise<ServerClient> {
    const base = parseServerUrl(url ?? (await localServerUrl(settings))?.href ?? DEFAULT_URL);
    const key = settings.apiKey ?? (await adminKeyFor(base, settings));
    // Node's own complaint about a bad header would quote it.
    if (key !== undefined && !/^[ -~]+$/.test(key))
      throw new PspError("invalid_key", "PSP_API_KEY holds a character that no key has.", "Copy it again.");
    const exposed = base.protocol === "http:" && !/^(localhost|127(\.\d+){3}|\[::1\])$/.test(base.hostname);
    if (key && exposed && !warned.has(base.host)) {
      warned.add(base.host);
      const warn = onWarning ?? ((message: string) => process.emitWarning(message));
      warn(
        `Warning: ${base.host} is reached over plain HTTP, so the network can read the key and the sessions. Use https.`,
      );
    }
    const origin = key && !settings.apiKey ? addressOf(base) : base.origin;
    return new ServerClient(origin + base.pathname.replace(/(\/api\/v2)?\/*$/, ""), key);
  }

  readonly #key: string | undefined;

  private constructor(
    /** With no slash at the end. */
    readonly url: string,
    key: string | undefined,
  ) {
    this.#key = key;
  }

  /** For a WebSocket to this server. */
  get headers(): Record<string, string> {
    return this.#key ? { authorization: `Bearer ${this.#key}` } : {};
  }

  /** The answer's JSON, or undefined for a 204. */
  async call<Name extends RouteName>(name: Name, options: RouteCall<Name> = {}): Promise<ResponseOf<Name>> {
    const began = performance.now();
    for (let pause = 100; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
      try {
        return await this.#try(name, options);
      } catch (error) {
        const { retryMs = 0, signal } = options;
        // A call that was turned away for its rate has done nothing yet.
        const limited = hasCode(error, "rate_limited") ? Math.max(retryMs, RATE_LIMIT_PATIENCE_MS) : 0;
        if (performance.now() - began >= (isOutage(error) ? retryMs : limited)) throw error;
        options.onRetry?.();
        await delay(pause * (0.5 + Math.random()), undefined, { signal }).catch(() => {});
      }
    }
  }

  async #try<Name extends RouteName>(route: Name, options: RouteCall<Name>): Promise<ResponseOf<Name>> {
    const { params, body, query, signal, timeoutMs = TIMEOUT_MS } = options;
    const { method, path } = ROUTES[route];
    const url = new URL(this.url + pathOf(path, params));
    for (const [name, values] of Object.entries(query ?? {}))
      for (const value of [values ?? []].flat()) url.searchParams.append(name, String(value));
    const { request } = url.protocol === "https:" ? await import("node:https") : await import("node:http");
    const timeout = AbortSignal.timeout(timeoutMs);
    const text = body === undefined ? undefined : JSON.stringify(body);
    const json = text && { "content-type": "application/json", "content-length": Buffer.byteLength(text) };
    let response: IncomingMessage;
    let reply: string;
    try {
      const sent = request(url, {
        method,
        headers: { accept: "application/json", ...json, ...this.headers },
        signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
      });
      // A server that refuses a large body hangs up while it is still being sent.
      [response] = await once(sent.on("error", () => {}).end(text), "response");
      reply = (await readLimited(response, "The server's answer")).toString();
    } catch (cause) {
      debug("server", `${method} ${path} failed`);
      if (cause instanceof PspError) throw cause;
      if (signal?.aborted) throw cancelled();
      throw this.#unreachable(timeout.aborted ? `no answer in ${timeoutMs / 1000} s` : cause);
    }
    const status = response.statusCode ?? 0;
    debug("server", `${method} ${path} ${status}`);
    const parsed = jsonOrNothing(reply);
    if (status === 204 || (status < 300 && parsed !== undefined)) return parsed as ResponseOf<Name>;
    throw this.#refusal(status, parsed);
  }

  #unreachable(cause: unknown): PspError {
    const why = typeof cause === "string" ? cause : ((cause as NodeJS.ErrnoException).code ?? "no answer");
    const fix = /CERT|SIGNATURE/.test(why)
      ? "If its certificate is from your own authority, name that authority's file in NODE_EXTRA_CA_CERTS."
      : "Check PSP_SERVER_URL or --server, and that `psp serve` is running there.";
    const message = `The server at ${this.url} could not be reached (${why}).`;
    return new PspError("server_unreachable", message, fix, { cause });
  }

  /** The error that an answer stands for. */
  #refusal(status: number, body: unknown): PspError {
    const { code, message, fix } =
      isRecord(body) && isRecord(body.error) ? body.error : ({} as Record<string, unknown>);
    if (status === 401 && !this.#key) {
      const advice = "Set PSP_API_KEY to a key from its admin, who makes one with `psp keys`.";
      return new PspError("unauthorized", `The server at ${this.url} needs an API key.`, advice);
    }
    if (typeof code === "string" && typeof message === "string" && typeof fix === "string") {
      const known = typeof errorClass(code as ErrorCode) === "string";
      return new PspError(known ? (code as ErrorCode) : "server_error", message, fix);
    }
    if ([502, 503, 504].includes(status)) return this.#unreachable(`HTTP ${status}`);
    // The address that it points to is not followed, since the key would go with it.
    const what = status >= 300 && status < 400 ? "with a redirect" : "unlike a PSP server";
    return new PspError(
      status === 413 ? "limit_exceeded" : "server_error",
      `${this.url} answered ${what} (HTTP ${status}).`,
      "Give the server's own address, with https if it needs that, and check any proxy in front of it.",
    );
  }
}

/** Whether the server may simply be restarting. */
export function isOutage(error: unknown): boolean {
  return hasCode(error, "server_unreachable", "database_unavailable");
}

function parseServerUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && url.username + url.password + url.search === "") return url;
  // The address is not quoted, since it may hold a key.
  throw badUsage(
    "The server's address is not a plain http or https URL.",
    "Write it as https://psp.example.com or http://localhost:3000. The key goes in PSP_API_KEY.",
  );
}
