import type { Protocol } from "devtools-protocol";
import { isRecord } from "../base/json.js";
import type { CdpSession } from "../driver/cdp/session.js";
import { refuseDeepNesting } from "../session/text.js";

export type Params = Record<string, unknown>;
export type TargetFacts = Pick<Protocol.Target.TargetInfo, "targetId" | "type"> & {
  url?: string;
  browserContextId?: string;
};
export type Awaitable<T> = T | Promise<T>;

/** What a client sent, once parsed. The browser gets this, written out afresh, and never the client's text. */
export interface Command {
  id: number;
  method: string;
  params: Params;
  sessionId?: string;
}

/** A reply or an event from the browser. */
export interface Message {
  id?: number;
  method?: string;
  sessionId?: string;
  params?: Params & { targetInfo?: TargetFacts; targetId?: string; sessionId?: string };
  result?: Params & { targetId?: string; targetInfos?: TargetFacts[] };
  error?: { code: number; message: string };
}

export type Handling =
  /** Answers in the browser's place. */
  | { result: object }
  /** Sees the reply as soon as it comes, and gives what the client gets. */
  | { onReply(reply: Message): Awaitable<Message> };

/** One rule of a gateway, for one connection. */
export interface Stage {
  /** May change the command. An error that it throws is the client's answer. */
  command?(command: Command): Awaitable<Handling | undefined>;
  /** The events that `event` sees. The others are not even parsed. */
  events?: RegExp;
  /** Gives the event to pass on, if any. */
  event?(event: Message): Awaitable<Message | undefined>;
}

/** What a stage can do with its connection. */
export interface Link {
  /** A command in the client's name. The client does not see the reply. */
  ask(command: Omit<Command, "id">): Promise<Message>;
  /** An event for the client. */
  emit(event: Message): void;
  readonly ended: Promise<void>;
}

export function refuse(reason: string): never {
  throw new Error(`PSP refused this: ${reason}.`);
}

/** Sends one of the commands that a gateway adds to the protocol. */
export function extension<T = unknown>(
  to: CdpSession,
  method: `PSP.${string}`,
  params: object = {},
): Promise<T> {
  return to.send(method as never, params as never);
}

export function parseCommand(text: string): Command | undefined {
  try {
    const { id, method, params, sessionId } = JSON.parse(text);
    // The browser would refuse it with no id, and on a shared connection nobody would hear that.
    refuseDeepNesting(params);
    const isValid =
      Number.isInteger(id) &&
      typeof method === "string" &&
      /^\w+\.\w+$/.test(method) &&
      isRecord(params ?? {}) &&
      typeof (sessionId ?? "") === "string";
    return isValid ? { id, method, params: params ?? {}, sessionId: sessionId || undefined } : undefined;
  } catch {
    return undefined;
  }
}
