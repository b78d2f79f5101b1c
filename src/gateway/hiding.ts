import { type Awaitable, type Link, refuse, type Stage, type TargetFacts } from "./stage.js";

const NOT_YOURS = "that tab is not this client's to use";

/** Which of the browser's targets a client may have. */
export interface TargetView {
  /** `nested` targets attach under one that the client has, as frames and prerendered pages do. */
  shows(target: TargetFacts, nested?: boolean): Awaitable<boolean>;
  /** For messages that give only an id. */
  hides(targetId: string): Awaitable<boolean>;
  /** Tells of targets that were shown and may be no longer. Returns the function that stops listening. */
  onHidden?(listener: (targetId: string) => void): () => void;
}

/** Keeps from a client the targets that `view` does not show. */
export function hiding(view: TargetView, link: Link): Stage {
  const shown = new Map<string, { targetId: string; type: string; parent?: string }>();
  const hidden = new Set<string>();

  const detach = (sessionId: string, parent: string | undefined): Promise<unknown> =>
    link.ask({ method: "Target.detachFromTarget", params: { sessionId }, sessionId: parent });

  /** The browser holds a new tab until every attached client lets it run, so that is done in this one's name. */
  const letGo = async (sessionId: string, parent: string | undefined): Promise<void> => {
    hidden.add(sessionId);
    await link.ask({ method: "Runtime.runIfWaitingForDebugger", params: {}, sessionId });
    await detach(sessionId, parent);
  };

  const stop = view.onHidden?.((id) => {
    for (const [sessionId, { targetId, parent }] of shown)
      if (targetId === id) void detach(sessionId, parent);
  });
  void link.ended.then(stop);

  return {
    async command({ method, params, sessionId = "" }) {
      const named = method.startsWith("Target.") ? params : {};
      if (hidden.has(sessionId) || hidden.has(String(named.sessionId))) refuse(NOT_YOURS);
      if (typeof named.targetId === "string" && (await view.hides(named.targetId))) refuse(NOT_YOURS);
      if (method !== "Target.getTargets") return undefined;
      return {
        async onReply(reply) {
          const all = reply.result?.targetInfos;
          const verdicts = await Promise.all((all ?? []).map((target) => view.shows(target)));
          return all ? { ...reply, result: { targetInfos: all.filter((_, at) => verdicts[at]) } } : reply;
        },
      };
    },
    events: /^Target\.(attachedToTarget|detachedFromTarget|target\w+)$/,
    async event(event) {
      const { targetInfo, targetId = "", sessionId = "" } = event.params ?? {};
      if (event.method === "Target.detachedFromTarget") {
        shown.delete(sessionId);
        return hidden.delete(sessionId) ? undefined : event;
      }
      if (!targetInfo) return (await view.hides(targetId)) ? undefined : event;
      const attached = event.method === "Target.attachedToTarget";
      const parent = event.sessionId;
      const nested = attached && parent !== undefined && shown.get(parent)?.type !== "browser";
      const shows = await view.shows(targetInfo, nested);
      if (attached && shows) shown.set(sessionId, { ...targetInfo, parent });
      else if (attached) void letGo(sessionId, parent);
      return shows ? event : undefined;
    },
  };
}
