import { stat } from "node:fs/promises";
import { basename } from "node:path";
import { PspError } from "../base/errors.js";
import { type Report, withReport } from "../base/report.js";
import { capture } from "./capture.js";
import { type CaptureOptions, holdsNoLogin } from "./capture-driver.js";
import type { Host } from "./options.js";
import type { Target } from "./target.js";
import { prepareWriter, type WriteOptions } from "./write-session.js";

export interface CaptureRequest extends CaptureOptions, WriteOptions {
  /** A file, or `-` for standard output. */
  output?: string;
  /** Replace an earlier save even with a capture that holds no login. */
  force?: boolean;
}

export interface CaptureSaved {
  id: string;
  name: string;
  output?: string;
  sealed: boolean;
  expires?: string;
  report: Report;
}

/** Captures and saves. Whatever fails, an earlier save is left as it was. */
export async function captureTo(target: Target, request: CaptureRequest, host: Host): Promise<CaptureSaved> {
  const { output } = request;
  if (output === undefined) {
    throw new PspError("bad_usage", "There is nowhere to save the session.", "Give --output FILE.");
  }
  const writer = await prepareWriter(output, request, host);
  const fileName = output === "-" ? "" : basename(output).replace(/(\.psp)?\.(json|enc)$/i, "");
  const session = await capture(target, { ...request, name: request.name ?? (fileName || undefined) }, host);
  const { id, name, timestamps, report } = session;
  if (holdsNoLogin(report.moved) && !request.force && output !== "-" && (await hasContents(output))) {
    const error = new PspError(
      "not_logged_in",
      `The capture holds no login, so ${output} was left as it is.`,
      "Log in first and check any --site, or pass --force to replace the file anyway.",
    );
    throw withReport(error, report);
  }
  await writer.write(session);
  return { id, name, output, sealed: writer.sealed, expires: timestamps.expires, report };
}

function hasContents(path: string): Promise<boolean> {
  return stat(path).then(
    (file) => file.isFile() && file.size > 0,
    () => false,
  );
}
