import { type ErrorClass, errorClass, type PspError } from "../../base/errors.js";

const EXIT_STATUS: Record<ErrorClass, number> = { failure: 1, input: 2, logged_out: 3, conflict: 4 };

export function exitStatusOf({ code }: PspError): number {
  return EXIT_STATUS[errorClass(code)];
}

export function formatError({ code, message, fix }: PspError): string {
  return `Error: ${message} [${code}]\nFix: ${fix}`;
}

export function errorFields({ code, message, fix }: PspError): Pick<PspError, "code" | "message" | "fix"> {
  return { code, message, fix };
}
