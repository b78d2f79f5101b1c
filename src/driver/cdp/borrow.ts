import { messageOf } from "../../base/errors.js";
import { answerTo, browserError, disconnected, RpcChannel } from "../rpc.js";
import { sessionOver } from "./connect.js";
import { type BrowserSession, type CdpSession, ignoreGone, targetGone } from "./session.js";

/** A framework's browser-level CDP session, by shape. */
export interface ForeignSession {
  send(method: string, params?: object): Promise<unknown>;
  on(event: string, listener: (params: never) => void): unknown;
  off(event: string, listener: (params: never) => void): unknown;
  detach(): Promise<void>;
}

/**
 * CDP through a framework's own connection. Such a session takes no session id, so messages to
 * targets travel inside `Target.sendMessageToTarget`. `gone` settles if the browser goes away.
 */
export function borrowCdp(foreign: ForeignSession, gone: Promise<unknown>): BrowserSession {
  const targets = new Map<string, RpcChannel>();
  let open = true;
  let end = (): void => {};
  const closed = new Promise<void>((resolve) => {
    end = () => {
      open = false;
      for (const channel of targets.values()) channel.fail(disconnected());
      resolve();
    };
  });
  void gone.then(end);

  const browser: CdpSession = {
    async send(method, params, timeoutMs) {
      if (!open) throw disconnected();
      const reply = foreign.send(method, params).catch((error: unknown) => {
        const reason = messageOf(error).split("\n")[0] ?? "";
        // Frameworks say this when their connection drops, a moment before they announce it.
        if (!open || /(has been|connection|session|target) closed/i.test(reason)) throw disconnected();
        throw browserError(method, reason.replace(/^.*Protocol error \([\w.]+\): /, ""));
      });
      return answerTo(method, reply, timeoutMs) as never;
    },
    on(event, listener) {
      foreign.on(event, listener);
      return () => void foreign.off(event, listener);
    },
  };
  browser.on("Target.receivedMessageFromTarget", ({ sessionId, message }) => {
    targets.get(sessionId)?.receive(JSON.parse(message));
  });
  browser.on("Target.detachedFromTarget", ({ sessionId }) => {
    targets.get(sessionId)?.fail(targetGone());
    targets.delete(sessionId);
  });

  return {
    ...browser,
    closed,
    async close() {
      if (!open) return;
      end();
      await foreign.detach().catch(ignoreGone);
    },
    async attach(targetId) {
      const { sessionId } = await browser.send("Target.attachToTarget", { targetId, flatten: false });
      const channel = new RpcChannel((message) =>
        browser.send("Target.sendMessageToTarget", { sessionId, message: JSON.stringify(message) }),
      );
      targets.set(sessionId, channel);
      channel.on("Inspector.targetCrashed", () => channel.fail(targetGone()));
      return {
        ...sessionOver(channel),
        detach: () => browser.send("Target.detachFromTarget", { sessionId }).catch(ignoreGone),
      };
    },
  };
}
