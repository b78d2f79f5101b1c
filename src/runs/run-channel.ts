import { type ErrorCode, PspError } from "../base/errors.js";
import { runErrorSchema } from "../contract/runs.js";
import type { CdpSession } from "../driver/cdp/session.js";
import type { GatewayOptions } from "../gateway/gateway.js";
import { type Announcer, announceThrough, interactions } from "../gateway/interaction.js";
import { extension, type Stage } from "../gateway/stage.js";
import type { RunLog } from "./run-log.js";

// The program of a `psp run` has no API key, so what it has to report goes through its browser's URL.

export interface RunChannel {
  /** For the gateway that the program connects to. */
  readonly stages: GatewayOptions["stages"];
  /** Why the program said that it failed, if it did. */
  failure(): PspError | undefined;
}

/** The side of `psp run`. */
export function runChannel(log: RunLog): RunChannel {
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
  return {
    failure: () => failure,
    stages(link, control) {
      const announce: Announcer = (...call) => {
        log.announce(...call);
        announceThrough(control)(...call);
      };
      return [reports, interactions(announce, link)];
    },
  };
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
