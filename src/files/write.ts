import type { AppContext } from "../app/context.js";
import { hasCode, PspError } from "../base/errors.js";
import { checksumOf } from "../session/checksum.js";
import type { Secret } from "../session/keys.js";
import type { PSPSession } from "../session/schema.js";
import { type SealOptions, seal } from "../session/seal.js";
import { documentText, refuseDeepNesting } from "../session/text.js";
import { validateSession } from "../session/validate.js";
import { checkWritable, systemReason, writePrivateFile } from "../system/files.js";
import { secretToSeal } from "./keys.js";

/**
 * Whether and how `writeSession` encrypts a file.
 * @example await writeSession("work.psp.enc", session, { passphrase: process.env.BACKUP_PASSPHRASE });
 */
export interface WriteOptions extends Secret, SealOptions {
  /** Seal the file. A `.enc` path, or any other option here, asks for the same. */
  encrypt?: boolean;
}

interface SessionWriter {
  sealed: boolean;
  write(session: PSPSession): Promise<void>;
}

/** Checks the path and the key first, so that a bad one is found before any long work. `-` is standard output. */
export async function prepareWriter(
  path: string,
  options: WriteOptions,
  app: AppContext,
): Promise<SessionWriter> {
  if (path !== "-") await checkWritable(path);
  const { encrypt, key, passphrase, derivation, fields } = options;
  const sealed = Boolean(
    encrypt || /\.enc$/i.test(path) || (key ?? passphrase ?? derivation ?? fields) !== undefined,
  );
  const secret = sealed ? await secretToSeal(options, app) : undefined;
  return {
    sealed,
    async write(session) {
      // Never write what could not be read back.
      refuseDeepNesting(validateSession(session));
      const document = secret
        ? await seal(session, secret, { derivation, fields })
        : { ...session, checksum: checksumOf(session) };
      await writeOutput(path, documentText(document));
    },
  };
}

export async function writeOutput(path: string, text: string): Promise<void> {
  if (path !== "-") return writePrivateFile(path, text);
  await new Promise<void>((resolve, reject) => {
    process.stdout.write(text, (error) => (error ? reject(notPrinted(error)) : resolve()));
  });
}

function notPrinted(cause: Error): PspError {
  return new PspError(
    hasCode(cause, "ENOSPC") ? "disk_full" : "write_failed",
    `Could not write all of the session to standard output: ${systemReason(cause)}.`,
    "Send it somewhere else, or give --output a file.",
    { cause },
  );
}
