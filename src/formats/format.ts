import type { Report } from "../base/report.js";
import type { CookieHints } from "../session/loose-cookie.js";
import type { PSPBrowserContext, PSPCookie, PSPSession, PSPSource } from "../session/schema.js";
import type { State } from "../session/state.js";
import type { OutsideFormat } from "./names.js";

/** What a reader found. */
export interface Reading {
  state: State;
  name?: string;
  context?: Partial<PSPBrowserContext>;
  captured?: Date;
}

/** A format is pure: its input is parsed JSON, or text, and it touches no disk, network or browser. */
export interface Reader {
  name: OutsideFormat;
  source: PSPSource;
  /** Whether the input has what sets this format apart from those tried after it. */
  recognises(input: unknown): boolean;
  /** Adds to `report` whatever it skips or assumes. */
  read(input: unknown, report: Report, hints: CookieHints): Reading;
}

/** What a format has a place for, beyond plain cookies. */
export type Feature =
  | "sameSite"
  | "unspecifiedSameSite"
  | "priority"
  | "partitionedCookies"
  | "localStorage"
  | "sessionStorage"
  | "manyOrigins"
  | "indexedDB"
  | "opfs"
  | "passkeys";

export interface Writer<Output = unknown> {
  name: OutsideFormat;
  holds: readonly Feature[];
  /** Why this format cannot hold a cookie that a browser can. */
  refuses?(cookie: PSPCookie): string | undefined;
  /** `state` has been cut down to `holds` already. */
  write(state: State, report: Report, session: PSPSession): Output;
}

export type Format<Output> = Reader & Writer<Output>;
