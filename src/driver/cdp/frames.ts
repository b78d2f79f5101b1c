import type { Protocol } from "devtools-protocol";
import { ignoreCodes } from "../../base/errors.js";
import { PAGE_SCRIPT } from "../../page/script.generated.js";
import type { StorageKey } from "../../session/schema.js";
import { type Frame, frameOver, PageError } from "../frame.js";
import type { CdpSession } from "./session.js";
import { parseStorageKey } from "./storage-key.js";

// None of this needs Runtime.enable, which a site can detect.

export interface Place {
  session: CdpSession;
  /** Run in a world of PSP's own in this frame. Without it, in the main world of the target's top frame. */
  frameId?: string;
}

/** Starts the page code in a frame, after checking that the frame is on `origin`. */
export async function installFrame(
  { session, frameId }: Place,
  origin: string,
  timeoutMs: number,
): Promise<Frame> {
  const world =
    frameId && (await session.send("Page.createIsolatedWorld", { frameId, worldName: "psp" }, timeoutMs));
  const { result } = await session.send(
    "Runtime.evaluate",
    {
      expression: `location.origin===${JSON.stringify(origin)}&&${PAGE_SCRIPT}`,
      contextId: world ? world.executionContextId : undefined,
      silent: true,
    },
    timeoutMs,
  );
  if (result.type !== "object" || result.subtype === "error") throw new PageError("WrongOriginError");
  return frameOver(async (method, text) => {
    const reply = await session.send(
      "Runtime.callFunctionOn",
      {
        objectId: result.objectId,
        functionDeclaration: "function(method,text){return this.call(method,text)}",
        arguments: [{ value: method }, { value: text }],
        awaitPromise: true,
        silent: true,
      },
      timeoutMs,
    );
    if (reply.exceptionDetails) throw new PageError(reply.result.className ?? "Error");
    return reply.result.value;
  });
}

/** The frames that share the target's process, its top frame first. */
export async function localFrames(session: CdpSession, timeoutMs?: number): Promise<Protocol.Page.Frame[]> {
  const flatten = ({ frame, childFrames = [] }: Protocol.Page.FrameTree): Protocol.Page.Frame[] => [
    frame,
    ...childFrames.flatMap(flatten),
  ];
  return flatten((await session.send("Page.getFrameTree", undefined, timeoutMs)).frameTree);
}

/** Undefined for a frame with no storage that lasts: a sandboxed one, or an error page. */
export async function storageKeyOf(session: CdpSession, frameId: string): Promise<StorageKey | undefined> {
  // The second name is the older one.
  for (const method of ["Storage.getStorageKey", "Storage.getStorageKeyForFrame"] as const) {
    const reply = await session.send(method, { frameId }).catch(ignoreCodes("browser_error"));
    if (reply) return parseStorageKey(reply.storageKey);
  }
  return undefined;
}
