import { createHash, randomBytes } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { fastifyCookie } from "@fastify/cookie";
import { PspError } from "../../base/errors.js";
import { bearerOf } from "../../http/guards.js";
import type { Keys } from "../access/keys.js";
import type { Caller } from "../context.js";
import type { Records } from "../records.js";
import type { NetworkPolicy } from "./network-policy.js";

const TICKET_MS = 30_000;
const COOKIE_MS = 12 * 3_600_000;

const idOf = (token: string): string => createHash("sha256").update(token).digest("hex");

/** The three ways to authenticate: an API key, the dashboard's cookie, and a WebSocket's ticket. */
export class Credentials {
  constructor(
    private readonly keys: Keys,
    private readonly network: NetworkPolicy,
    /** Both map a token's hash to the id of its key. */
    private readonly cookies: Records<string>,
    private readonly tickets: Records<string>,
  ) {}

  /** Throws `unauthorized`. */
  async ofRequest(request: IncomingMessage): Promise<Caller> {
    const key = bearerOf(request.headers);
    if (key !== undefined) return this.keys.callerOf(key);
    const token = this.#cookieOf(request);
    const cookie = token && (await this.cookies.get(idOf(token)));
    if (cookie) return { ...(await this.keys.callerById(cookie.value)), cookieId: cookie.id };
    const fix =
      "Send one as `Authorization: Bearer KEY`. The server's admin makes them with `psp keys create USER`.";
    throw new PspError("unauthorized", "This needs an API key.", fix);
  }

  async ofUpgrade(request: IncomingMessage): Promise<Caller> {
    const ticket = new URLSearchParams(request.url?.split("?")[1]).get("ticket");
    if (ticket === null) return this.ofRequest(request);
    const keyId = (await this.tickets.delete(idOf(ticket)))?.value;
    if (keyId) return this.keys.callerById(keyId);
    const fix = "Get another from POST /api/v2/tickets.";
    throw new PspError("unauthorized", "This ticket is unknown, used or too old.", fix);
  }

  async newTicket(caller: Caller): Promise<{ ticket: string; expires: string }> {
    const expires = new Date(Date.now() + TICKET_MS).toISOString();
    return { ticket: await issue(this.tickets, caller, TICKET_MS), expires };
  }

  /** Gives the Set-Cookie header. */
  async logIn(request: IncomingMessage, caller: Caller): Promise<string> {
    return this.#setCookie(request, await issue(this.cookies, caller, COOKIE_MS), COOKIE_MS);
  }

  /** Gives the Set-Cookie header, and the id of the cookie that has ended. */
  async logOut(request: IncomingMessage): Promise<{ header: string; cookieId?: string }> {
    const token = this.#cookieOf(request);
    const ended = token ? await this.cookies.delete(idOf(token)) : undefined;
    return { header: this.#setCookie(request, "", 0), cookieId: ended?.id };
  }

  async stillSignedIn({ cookieId }: Caller): Promise<boolean> {
    return cookieId === undefined || (await this.cookies.get(cookieId)) !== undefined;
  }

  #setCookie(request: IncomingMessage, token: string, ms: number): string {
    return fastifyCookie.serialize(this.#cookieName(request), token, {
      path: "/",
      maxAge: ms / 1000,
      httpOnly: true,
      sameSite: "strict",
      secure: this.network.origin(request).startsWith("https:"),
    });
  }

  /** Browsers share cookies between ports, so two servers on one machine need two names. */
  #cookieName(request: IncomingMessage): string {
    const origin = this.network.origin(request);
    return `${origin.startsWith("https:") ? "__Host-" : ""}psp${/:(\d+)$/.exec(origin)?.[1] ?? ""}`;
  }

  /** SameSite lets other ports and sibling hosts send the cookie too, so only the server's own pages count. */
  #cookieOf(request: IncomingMessage): string | undefined {
    const { cookie = "", "sec-fetch-site": site = "none" } = request.headers;
    if (!this.network.isOwnPage(request) || !["same-origin", "none"].includes(String(site))) return undefined;
    return fastifyCookie.parse(cookie)[this.#cookieName(request)];
  }
}

async function issue(records: Records<string>, { user, keyId }: Caller, ttlMs: number): Promise<string> {
  const token = randomBytes(32).toString("base64url");
  await records.put(idOf(token), { owner: user, value: keyId, ttlMs });
  return token;
}
