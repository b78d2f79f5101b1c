import type WebSocket from "ws";
import type { ClientTabs, TargetFacts } from "./client-tabs.js";

interface Message {
  id?: number;
  method?: string;
  sessionId?: string;
  params?: { targetInfo?: TargetFacts; targetId?: string; sessionId?: string };
  result?: { targetId?: string; targetInfos?: TargetFacts[] };
}

// The gateway's own commands count down from the top of the range, far from any client's.
const FIRST_OWN_ID = 2 ** 31 - 1;
const WATCHED = /"(Target\.(createTarget|getTargets)|Browser\.close)"/;
const TARGET_EVENT = /^\{"method":"Target\.(attachedToTarget|detachedFromTarget|target\w+)"/;
const HIGH_WATER_BYTES = 16 * 1024 * 1024;

/** Passes messages both ways, in order. Only the few about targets are parsed. */
export function relay(client: WebSocket, browser: WebSocket, tabs: ClientTabs): void {
  /** By request id: sees the reply at once, and gives what to send on. */
  const onReply = new Map<number, (reply: Message) => Promise<Message | undefined> | Message | undefined>();
  const hiddenSessions = new Set<string | undefined>();
  let ownId = FIRST_OWN_ID;
  let queue: Promise<void> = Promise.resolve();
  const ended = new Promise<void>((resolve) => browser.once("close", () => resolve()));

  const command = (message: Message, then?: () => void): void => {
    onReply.set(ownId, () => void then?.());
    browser.send(JSON.stringify({ ...message, id: ownId-- }));
  };

  /** The browser holds a new tab until every attached client lets it run, so that is done in this one's name. */
  const letGo = (sessionId: string | undefined, parent: string | undefined): void => {
    hiddenSessions.add(sessionId);
    command({ method: "Runtime.runIfWaitingForDebugger", sessionId }, () => {
      command({ method: "Target.detachFromTarget", params: { sessionId }, sessionId: parent });
    });
  };

  const screen = async (event: Message): Promise<Message | undefined> => {
    const { targetInfo, targetId = "", sessionId } = event.params ?? {};
    if (event.method === "Target.detachedFromTarget")
      return hiddenSessions.delete(sessionId) ? undefined : event;
    if (!targetInfo) return (await tabs.hides(targetId)) ? undefined : event;
    // What attaches under a tab that the client has, such as a prerendered page, is its own.
    const attached = event.method === "Target.attachedToTarget";
    if ((attached && event.sessionId) || (await tabs.shows(targetInfo))) return event;
    if (attached) letGo(sessionId, event.sessionId);
    return undefined;
  };

  const watch = ({ id = 0, method, sessionId }: Message): boolean => {
    if (method === "Browser.close") {
      client.send(JSON.stringify({ id, result: {}, sessionId }));
      client.close(1000);
      return false;
    }
    if (method === "Target.createTarget") {
      const answered = new Promise<void>((resolve) => {
        onReply.set(id, (reply) => {
          if (reply.result?.targetId) tabs.add(reply.result.targetId);
          resolve();
          return reply;
        });
      });
      tabs.expect(Promise.race([answered, ended]));
    } else if (method === "Target.getTargets") {
      onReply.set(id, async (reply) => {
        const all = reply.result?.targetInfos;
        const shown = await Promise.all((all ?? []).map((target) => tabs.shows(target)));
        return all ? { ...reply, result: { targetInfos: all.filter((_, index) => shown[index]) } } : reply;
      });
    }
    return true;
  };

  client.on("message", (data: Buffer) => {
    const text = data.toString();
    if (!WATCHED.test(text) || watch(parse(text))) browser.send(text);
  });

  browser.on("message", (data: Buffer) => {
    const start = data.toString("latin1", 0, 64);
    const id = Number(/^\{"id":(\d+),/.exec(start)?.[1]);
    const handle = onReply.get(id) ?? (TARGET_EVENT.test(start) ? screen : undefined);
    onReply.delete(id);
    const outcome = handle ? handle(parse(data.toString())) : data;
    queue = queue.then(async () => {
      const message = await outcome;
      if (!message) return;
      client.send(Buffer.isBuffer(message) ? message : JSON.stringify(message), { binary: false }, () => {
        if (client.bufferedAmount < HIGH_WATER_BYTES) browser.resume();
      });
      // A slow reader holds up the browser rather than fill this process's memory.
      if (client.bufferedAmount >= HIGH_WATER_BYTES) browser.pause();
    });
  });

  client.on("error", () => client.terminate());
  void ended.then(() => queue).then(() => client.close(1000));
}

function parse(text: string): Message {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    // The browser answers a malformed message itself.
    return {};
  }
}
