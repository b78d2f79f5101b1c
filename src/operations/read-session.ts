import { emptyReport, type Report } from "../base/report.js";
import type { Secret } from "../session/keys.js";
import { type ParseOptions, parseSession } from "../session/parse.js";
import type { PSPSession } from "../session/schema.js";
import { isSealed, parseSealed, unseal } from "../session/seal.js";
import { decodeText, parseJson } from "../session/text.js";
import { readLimited, readLimitedFile } from "../system/files.js";
import type { Host } from "./options.js";
import { secretToOpen } from "./secrets.js";

export interface ReadOptions extends ParseOptions, Secret {}

export interface LoadedSession {
  session: PSPSession;
  sealed: boolean;
  /** What reading itself lost or assumed. */
  report: Report;
}

/** Reads a session file, clear or sealed. The path `-` is standard input. */
export async function readSessionFile(
  path: string,
  options: ReadOptions,
  host: Host,
): Promise<LoadedSession> {
  const bytes =
    path === "-" ? await readLimited(process.stdin, "Standard input") : await readLimitedFile(path);
  const document = parseJson(decodeText(bytes));
  if (!isSealed(document))
    return { session: parseSession(document, options), sealed: false, report: emptyReport() };
  const secret = await secretToOpen(parseSealed(document), options, host);
  return { session: await unseal(document, secret, options), sealed: true, report: emptyReport() };
}
