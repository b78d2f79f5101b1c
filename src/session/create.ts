import { randomUUID } from "node:crypto";
import { defined } from "../base/json.js";
import { expiryAfter } from "./expiry.js";
import {
  EXTENSIONS_VERSION,
  PROTOCOL_VERSION,
  type PSPBrowserContext,
  type PSPCoverage,
  type PSPSession,
  type PSPSource,
  SCHEMA_URL,
} from "./schema.js";
import { type State, withState } from "./state.js";

export interface SessionDetails {
  name: string;
  description?: string;
  tags?: string[];
  source: PSPSource;
  /** The browser or tool, where `source.type` has no word for it. */
  exactSource?: string;
  context?: Partial<PSPBrowserContext>;
  coverage?: PSPCoverage;
  /** A duration or `never`. Without it the session does not expire. */
  ttl?: string;
}

const PLACEHOLDERS = { userAgent: "unknown", viewport: { width: 1280, height: 720 } };

export function createSession(state: State, details: SessionDetails, now: Date = new Date()): PSPSession {
  const context = defined(details.context ?? {});
  const placeholders = (["userAgent", "viewport"] as const).filter((field) => !context[field]);
  const time = now.toISOString();
  const expires = details.ttl === undefined ? undefined : expiryAfter(details.ttl, now);
  const session: PSPSession = {
    $schema: SCHEMA_URL,
    protocolVersion: PROTOCOL_VERSION,
    id: randomUUID(),
    name: details.name,
    description: details.description,
    tags: details.tags,
    source: defined(details.source),
    timestamps: defined({ created: time, updated: time, captured: time, expires }),
    browserContext: {
      ...context,
      userAgent: context.userAgent || PLACEHOLDERS.userAgent,
      viewport: context.viewport ?? { ...PLACEHOLDERS.viewport },
    },
    cookies: [],
    origins: [],
    indexedDB: undefined,
    serviceWorkers: undefined,
    extensions: {
      version: EXTENSIONS_VERSION,
      exactSource: details.exactSource,
      placeholders: placeholders.length > 0 ? placeholders : undefined,
      coverage: details.coverage,
    },
  };
  return withState(session, state);
}

/** The browser context without its placeholders, which must never be applied. */
export function knownContext(session: PSPSession): Partial<PSPBrowserContext> {
  const context: Partial<PSPBrowserContext> = { ...session.browserContext };
  for (const field of session.extensions?.placeholders ?? []) delete context[field];
  if (context.userAgent === "") delete context.userAgent;
  return context;
}
