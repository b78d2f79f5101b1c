import { destination, type Logger, pino, stdTimeFunctions } from "pino";
import { PspError } from "../base/errors.js";

/** JSON lines on standard error. Nothing that a client sent is ever given to it: no URL, header or body. */
export function openLog(level: string): Logger {
  return pino(
    {
      level,
      base: undefined,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (name) => ({ level: name }) },
    },
    destination({ fd: 2, sync: true }),
  );
}

/** Another library's message may quote a secret, so only its kind and its place are kept. */
export function logError(log: Logger, error: unknown): void {
  if (error instanceof PspError) {
    log.error({ code: error.code, fix: error.fix }, error.message);
    return;
  }
  const { name, code, message = "", stack = "" } = Object(error) as Partial<NodeJS.ErrnoException>;
  const frames = stack.replace(message, "").match(/(?<=^ {4})at .*/gm);
  log.error({ name, code, frames }, "An unexpected error.");
}
