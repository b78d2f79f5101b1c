import type { CdpSession } from "../driver/cdp/session.js";
import { extension, type Link, refuse, type Stage } from "./stage.js";

const MAX_WAITING = 16;

export interface Wait {
  id: string;
  message: string;
  timeoutMs: number;
}

/** Why a wait is over: the reason with which its signal aborts. */
export type WaitEnd = "condition" | "confirmed" | "timeout" | "cancelled";

/** One way to tell a person that a job waits for them. Until `over` aborts, it may call `confirm`. */
export type Announcer = (wait: Wait, confirm: () => void, over: AbortSignal) => void;

/** Lets a client call for the person: `PSP.beginInteraction`, `PSP.endInteraction`, and the event `PSP.interactionConfirmed`. */
export function interactions(announce: Announcer, link: Link): Stage {
  const waiting = new Map<unknown, AbortController>();
  const end = (id: unknown, reason: unknown): void => {
    waiting.get(id)?.abort(/^(condition|confirmed|timeout)$/.test(String(reason)) ? reason : "cancelled");
    waiting.delete(id);
  };
  void link.ended.then(() => {
    for (const id of waiting.keys()) end(id, "cancelled");
  });
  return {
    command({ method, params: { id, message, timeoutMs, reason }, sessionId }) {
      if (method === "PSP.endInteraction") end(id, reason);
      else if (method === "PSP.beginInteraction") {
        if (
          typeof id !== "string" ||
          typeof message !== "string" ||
          !isDuration(timeoutMs) ||
          waiting.has(id)
        )
          refuse("give a new `id`, a `message` and `timeoutMs`");
        if (waiting.size >= MAX_WAITING) refuse("too many interactions are waiting");
        const over = new AbortController();
        waiting.set(id, over);
        const confirm = (): void => {
          link.emit({ method: "PSP.interactionConfirmed", params: { id }, sessionId });
          end(id, "confirmed");
        };
        announce({ id, message: message.slice(0, 2000), timeoutMs }, confirm, over.signal);
      } else return undefined;
      return { result: {} };
    },
  };
}

/** The client's side. An endpoint that has no such commands just never confirms. */
export function announceThrough(connection: CdpSession): Announcer {
  return (wait, confirm, over) => {
    const stop = connection.on("PSP.interactionConfirmed" as never, ({ id }: { id: string }) => {
      if (id === wait.id) confirm();
    });
    extension(connection, "PSP.beginInteraction", wait).catch(stop);
    over.addEventListener("abort", () => {
      stop();
      extension(connection, "PSP.endInteraction", { id: wait.id, reason: over.reason }).catch(stop);
    });
  };
}

/** One that a timer can be set for. */
export function isDuration(ms: unknown): ms is number {
  return typeof ms === "number" && ms > 0 && ms < 2 ** 31;
}
