import { once } from "node:events";
import { type IncomingHttpHeaders, request as plainRequest } from "node:http";
import { type RequestOptions, request as tlsRequest } from "node:https";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { type ClientOptions, WebSocket } from "ws";
import { serverMessageSchema } from "../../src/contract/api.js";
import type { TestServer } from "../support/server.js";
import { cookie } from "../support/sessions.js";
import { waitFor } from "../support/wait.js";

export type Client = Pick<TestServer["admin"], "call" | "request" | "headers">;

/** The body that the specification posts. */
export const fields = (name: string, value = "value") => ({
  name,
  cookies: [cookie({ value })],
  origins: [],
  browserContext: {},
});

export async function create(client: Client, name: string, value?: string): Promise<string> {
  return (await client.call("POST", "/sessions", fields(name, value))).id;
}

export const update = (client: Client, id: string, value: string) =>
  client.call("PUT", `/sessions/${id}`, { cookies: [cookie({ value })] });

export const share = (client: Client, id: string, user: string, ...permissions: string[]) =>
  client.call("PUT", `/sessions/${id}/shares/${user}`, { permissions });

/** For the headers and certificates that `fetch` will not take. */
export async function raw(url: string, options: RequestOptions = {}, body?: string) {
  const request = url.startsWith("https") ? tlsRequest : plainRequest;
  const [response] = await once(request(url, { agent: false, ...options }).end(body), "response");
  const headers: IncomingHttpHeaders = response.headers;
  return { status: response.statusCode as number, headers, text: await text(response) };
}

/** 101, or the status that an upgrade is refused with. */
export function upgradeStatus(url: string, options: ClientOptions = {}) {
  return new Promise<number | undefined>((resolve, reject) => {
    const socket = new WebSocket(url, options).on("error", reject);
    const settle = (status?: number) => {
      resolve(status);
      socket.terminate();
    };
    socket.on("open", () => settle(101)).on("unexpected-response", (_, { statusCode }) => settle(statusCode));
  });
}

/** A WebSocket of live updates, until the test ends. All that it is sent must fit the contract. */
export async function listen(url: string, headers: Record<string, string> = {}) {
  const socket = new WebSocket(url, { headers }).on("error", () => {});
  const inbox: any[] = [];
  socket.on("message", (data) => inbox.push(JSON.parse(String(data))));
  const closed = new Promise<number>((done) => socket.once("close", done));
  onTestFinished(() => socket.terminate());
  await once(socket, "open");

  const send = (message: unknown) => socket.send(JSON.stringify(message));
  async function next() {
    if (inbox.length === 0) await once(socket, "message", { signal: AbortSignal.timeout(60_000) });
    serverMessageSchema.parse(inbox[0]);
    return inbox.shift();
  }
  return {
    socket,
    inbox,
    closed,
    send,
    next,
    /** Gives the answer. */
    ask(message: unknown) {
      send(message);
      return next();
    },
    /** Takes the first message that has these fields. */
    async find(wanted: Record<string, unknown>) {
      const fits = (message: any) => Object.entries(wanted).every(([name, value]) => message[name] === value);
      const found = await waitFor(JSON.stringify(wanted), () => inbox.find(fits));
      serverMessageSchema.parse(found);
      return inbox.splice(inbox.indexOf(found), 1)[0];
    },
  };
}

export interface Operation {
  name: string;
  method: string;
  path: string;
  open: boolean;
  need?: string;
  responses: any;
}

/** Every route that the server has registered, as its OpenAPI document lists them. */
export function operationsIn(document: any): Operation[] {
  return Object.entries<any>(document.paths).flatMap(([path, methods]) =>
    Object.entries<any>(methods).map(([method, one]) => ({
      name: one.operationId,
      method: method.toUpperCase(),
      path,
      open: one.security?.length === 0,
      need: one["x-psp-permission"],
      responses: one.responses,
    })),
  );
}
