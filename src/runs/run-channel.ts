import { type ErrorCode, PspError } from "../base/errors.js";
import { runErrorSchema } from "../contract/runs.js";
import type { CdpSession } from "../driver/cdp/session.js";
import { type Announcer, announceThrough, interactions } from "../gateway/interaction.js";
import { listenGateway } from "../gateway/listen.js";
import { extension, type Stage } from "../gateway/stage.js";
import type { RunLog } from "./run-log.js";

// The program of a `psp run` has no API key, so what it has to report goes through its browser's URL.

export interface RunChannel {
  /** To give the program, in place of the browser's own. */
  readonly cdpUrl: string;
  /** Why the program said that it failed, if it did. */
  failure(): PspError | undefined;
  close(): Promise<void>;
}

/** The side of `psp run`. */
export async function openRunChannel(upstream: string, log: RunLog): Promise<RunChannel> {
  let failure: PspError | undefined;
  const reports: Stage = {
    command({ method, params }) {
      if (method === "PSP.note") log.add("note", String(params.message));
      else if (method === "PSP.reportFailure") {
        const { code, message, fix } = runErrorSchema.parse(params);
        failure = new PspError(code as ErrorCode, message, fix);
      } else return undefined;
      return { result: {} };
    },
  };
  const gateway = await listenGateway({
    upstream,
    stages(link, control) {
      const announce: Announcer = (...call) => {
        log.announce(...call);
        announceThrough(control)(...call);
      };
      return [reports, interactions(announce, link)];
    },
  });
  return { cdpUrl: gateway.wsUrl, failure: () => failure, close: () => gateway.close() };
}

// The program's side. With no server there is no channel, and the browser refuses these.

export function sendNote(connection: CdpSession, message: string): void {
  extension(connection, "PSP.note", { message }).catch(() => {});
}

export async function sendFailure(connection: CdpSession, error: unknown): Promise<void> {
  if (!(error instanceof PspError)) return;
  const { code, message, fix } = error;
  await extension(connection, "PSP.reportFailure", { code, message, fix }).catch(() => {});
}
