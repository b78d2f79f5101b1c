import type { ServerContext } from "@modelcontextprotocol/server";
import type { Progress } from "../base/report.js";

const EVERY_MS = 1000;

/** Sends the latest step once a second, which also keeps a patient client from timing out. */
export function reportProgress(
  { mcpReq }: ServerContext,
  scrub: (step: string) => string,
): { report(progress: Progress): void; stop(): void } {
  const progressToken = mcpReq._meta?.progressToken;
  let message = "Working";
  let progress = 0;
  const send = (token: string | number): void => {
    const params = { progressToken: token, progress: ++progress, message: scrub(message) };
    // It fails only once the client has gone, which cancels the call too.
    mcpReq.notify({ method: "notifications/progress", params }).catch(() => {});
  };
  const timer = progressToken === undefined ? undefined : setInterval(send, EVERY_MS, progressToken);
  return {
    report({ step }) {
      message = step;
    },
    stop: () => clearInterval(timer),
  };
}
