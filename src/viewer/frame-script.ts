import { hasCode } from "../base/errors.js";
import { type CdpSession, targetGone } from "../driver/cdp/session.js";
import type { LiveApi, PageEvent } from "../page/live/api.js";
import { LIVE_SCRIPT } from "../page/live/script.generated.js";

/** A page answers nothing while its dialog is open, which is for as long as the person likes. */
export const DIALOG_MS: number = 60 * 60_000;

/** A tab's top frame, or a frame that runs in another process, with the frames that share its process. */
export interface FrameTarget {
  readonly id: string;
  readonly session: CdpSession;
  readonly parent?: FrameTarget;
}

/** The live view's code in one document. It needs no Runtime.enable, which a site can detect. */
export class FrameScript {
  readonly #installed: Promise<{ objectId?: string; executionContextId: number }>;

  constructor(
    readonly target: FrameTarget,
    readonly frameId: string,
  ) {
    this.#installed = this.#install();
  }

  async #install(): Promise<{ objectId?: string; executionContextId: number }> {
    const { session } = this.target;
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
    const { session } = this.target;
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
   * Resolves when the document has gone or `isCurrent` fails. A script that was meant for the previous
   * document can end up in this one, and must not take the events that its successor is waiting for.
   */
  async watch(listener: (pageEvent: PageEvent) => void, isCurrent: () => boolean): Promise<void> {
    await this.#installed;
    for (let fresh = true; isCurrent(); fresh = false) {
      try {
        for (const pageEvent of await this.call("next", fresh)) listener(pageEvent);
      } catch (error) {
        if (!hasCode(error, "timeout")) return;
      }
    }
  }

  /** Where the frame's corner is in the tab. */
  async offset(): Promise<{ x: number; y: number }> {
    const at = { x: 0, y: 0 };
    let { target, frameId } = this as { target: FrameTarget; frameId: string };
    for (;;) {
      const parent = frameId === target.id ? target.parent : target;
      if (!parent) return at;
      const { backendNodeId } = await parent.session.send("DOM.getFrameOwner", { frameId });
      const [x = 0, y = 0] = (await parent.session.send("DOM.getBoxModel", { backendNodeId })).model.content;
      at.x += x;
      at.y += y;
      target = parent;
      frameId = parent.id;
    }
  }
}
