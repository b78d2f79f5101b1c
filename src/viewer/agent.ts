import { hasCode } from "../base/errors.js";
import { type CdpSession, targetGone } from "../driver/cdp/session.js";
import type { LiveApi, Sighting } from "../page/live/api.js";
import { LIVE_SCRIPT } from "../page/live/script.generated.js";

/** A page answers nothing while its dialog is open, which is for as long as the person likes. */
export const DIALOG_MS: number = 60 * 60_000;

/** A tab's top frame, or a frame that runs in another process, with the frames that share its process. */
export interface Part {
  readonly id: string;
  readonly session: CdpSession;
  readonly parent?: Part;
}

/** The live view's code in one document. It needs no Runtime.enable, which a site can detect. */
export class Agent {
  readonly #installed: Promise<{ objectId?: string; executionContextId: number }>;

  constructor(
    readonly part: Part,
    readonly frameId: string,
  ) {
    this.#installed = this.#install();
  }

  async #install(): Promise<{ objectId?: string; executionContextId: number }> {
    const { session } = this.part;
    const world = { frameId: this.frameId, worldName: "psp-live" };
    const { executionContextId } = await session.send("Page.createIsolatedWorld", world, DIALOG_MS);
    const expression = `globalThis.live??=${LIVE_SCRIPT}.api`;
    const params = { expression, contextId: executionContextId, silent: true };
    const { result } = await session.send("Runtime.evaluate", params, DIALOG_MS);
    return { objectId: result.objectId, executionContextId };
  }

  /** `backendNodeId` names an element, which becomes the second argument. */
  async call<Method extends keyof LiveApi>(
    method: Method,
    value?: Parameters<LiveApi[Method]>[0],
    backendNodeId?: number,
  ): Promise<Awaited<ReturnType<LiveApi[Method]>>> {
    const { session } = this.part;
    const { objectId, executionContextId } = await this.#installed;
    const node =
      backendNodeId && (await session.send("DOM.resolveNode", { backendNodeId, executionContextId }));
    const { result, exceptionDetails } = await session.send(
      "Runtime.callFunctionOn",
      {
        objectId,
        functionDeclaration: "function(method,...rest){return this[method](...rest)}",
        arguments: [{ value: method }, { value }, ...(node ? [{ objectId: node.object.objectId }] : [])],
        awaitPromise: true,
        returnByValue: true,
        silent: true,
      },
      DIALOG_MS,
    );
    if (exceptionDetails) throw targetGone();
    return result.value;
  }

  /**
   * Resolves when the document has gone or `isCurrent` fails. An agent that was meant for the document
   * before can land in this one, and must not take what its successor is waiting for.
   */
  async watch(listener: (sighting: Sighting) => void, isCurrent: () => boolean): Promise<void> {
    await this.#installed;
    for (let fresh = true; isCurrent(); fresh = false) {
      try {
        for (const sighting of await this.call("next", fresh)) listener(sighting);
      } catch (error) {
        if (!hasCode(error, "timeout")) return;
      }
    }
  }

  /** Where the frame's corner is in the tab. */
  async offset(): Promise<{ x: number; y: number }> {
    const at = { x: 0, y: 0 };
    let { part, frameId } = this as { part: Part; frameId: string };
    for (;;) {
      const host = frameId === part.id ? part.parent : part;
      if (!host) return at;
      const { backendNodeId } = await host.session.send("DOM.getFrameOwner", { frameId });
      const [x = 0, y = 0] = (await host.session.send("DOM.getBoxModel", { backendNodeId })).model.content;
      at.x += x;
      at.y += y;
      part = host;
      frameId = host.id;
    }
  }
}
