import { localFrames } from "../driver/cdp/frames.js";
import { ignoreGone } from "../driver/cdp/session.js";
import type { Sighting } from "../page/live/api.js";
import { Agent, DIALOG_MS, type Part } from "./agent.js";
import type { ViewerConnection } from "./api.js";
import type { Questions } from "./questions.js";

export const AUTO_ATTACH = { autoAttach: true, waitForDebuggerOnStart: true, flatten: true } as const;

/** Keeps an agent in every frame of a tab. */
export class Frames {
  readonly agents = new Map<string, Agent>();
  readonly #parts = new Set<Part>();
  #shown = false;

  constructor(
    private readonly connection: ViewerConnection,
    private readonly questions: Questions,
    private readonly onSighting: (sighting: Sighting, agent: Agent) => void,
  ) {}

  /** Sends all its commands at once, since a paused target answers some only when it runs. */
  follow(part: Part): void {
    const { session } = part;
    this.#parts.add(part);
    session.on("Page.frameNavigated", ({ frame }) => this.#install(part, frame.id));
    session.on("Page.fileChooserOpened", ({ frameId, backendNodeId, mode }) => {
      const agent = this.agents.get(frameId);
      if (agent && backendNodeId)
        this.questions.askFiles(agent, backendNodeId, mode === "selectMultiple").catch(ignoreGone);
    });
    session.on("Target.attachedToTarget", ({ sessionId, targetInfo }) => {
      const child = { id: targetInfo.targetId, session: this.connection.adopt(sessionId), parent: part };
      this.follow(child);
      const stop = session.on("Target.detachedFromTarget", (gone) => {
        if (gone.sessionId !== sessionId) return;
        this.#parts.delete(child);
        stop();
      });
    });
    Promise.all([
      session.send("Page.enable"),
      session.send("Target.setAutoAttach", { ...AUTO_ATTACH, filter: [{ type: "iframe" }] }),
      this.#shown && session.send("Page.setInterceptFileChooserDialog", { enabled: true }),
      session.send("Runtime.runIfWaitingForDebugger"),
      localFrames(session, DIALOG_MS).then((frames) => {
        for (const { id } of frames) if (this.agents.get(id)?.part !== part) this.#install(part, id);
      }),
    ]).catch(ignoreGone);
  }

  show(shown: boolean): void {
    this.#shown = shown;
    for (const { session } of this.#parts)
      session.send("Page.setInterceptFileChooserDialog", { enabled: shown }).catch(ignoreGone);
    for (const agent of this.agents.values()) agent.call("show", shown).catch(ignoreGone);
  }

  #install(part: Part, frameId: string): void {
    const agent = new Agent(part, frameId);
    this.agents.set(frameId, agent);
    agent.call("show", this.#shown).catch(ignoreGone);
    const isCurrent = (): boolean => this.agents.get(frameId) === agent;
    void agent
      .watch((sighting) => this.onSighting(sighting, agent), isCurrent)
      .catch(ignoreGone)
      .then(() => isCurrent() && this.agents.delete(frameId));
  }
}
