import type { Script } from "webdriver-bidi-protocol";
import { PAGE_SCRIPT } from "../../page/script.generated.js";
import { type Frame, frameOver, PageError } from "../frame.js";
import type { BidiConnection } from "./connection.js";

/**
 * Starts the page code in a frame, after checking that the frame is on `origin`. With a `sandbox`
 * in the target, the site's scripts cannot see it.
 */
export async function installFrame(
  connection: BidiConnection,
  target: Script.ContextTarget,
  origin: string,
  timeoutMs: number,
): Promise<Frame> {
  const installed = await connection.send(
    "script.evaluate",
    {
      expression: `self.origin===${JSON.stringify(origin)}&&${PAGE_SCRIPT}`,
      target,
      awaitPromise: false,
      resultOwnership: "root" as Script.ResultOwnership,
      serializationOptions: { maxObjectDepth: 0 },
    },
    timeoutMs,
  );
  const handle =
    installed.type === "success" && installed.result.type === "object" && installed.result.handle;
  if (!handle) throw new PageError("WrongOriginError");
  return frameOver(async (method, text) => {
    const reply = await connection.send(
      "script.callFunction",
      {
        functionDeclaration: "function(method,text){return this.call(method,text)}",
        this: { handle },
        arguments: [method, text].map((value) => ({ type: "string", value })),
        // A realm ends with its document, so a call can never reach the page that came next.
        target: { realm: installed.realm },
        awaitPromise: true,
      },
      timeoutMs,
    );
    if (reply.type !== "success" || reply.result.type !== "string") throw new PageError("Error");
    return reply.result.value;
  });
}
