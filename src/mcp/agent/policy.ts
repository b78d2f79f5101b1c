import type { AppContext } from "../../app/context.js";
import { openStore } from "../../app/open-store.js";
import { PspError } from "../../base/errors.js";
import { listed } from "../../base/words.js";
import type { SessionRecord } from "../../contract/record.js";
import { listNamed } from "../../named/records.js";
import { notFound } from "../../store/errors.js";
import { checkName, checkTags } from "../../store/names.js";
import type { Listing, SessionInfo } from "../../store/store.js";

/** What the person who started the server lets its agents do. No agent can change it. */
export interface Policy {
  /** Each is a name or a tag, or says which with `name:` or `tag:`. Without any, every session. */
  allow?: string[];
  exposeSecrets?: boolean;
  /** Consent, given beforehand, to capturing this machine's browser profiles. */
  allowCapture?: boolean;
  /** The hosts, besides loopback, of browsers that a session may be restored into. */
  allowBrowser?: string[];
  headed?: boolean;
  /** How long a loaded session may go unused. Without it, for ever. */
  idleMs?: number;
}

export interface AgentHost extends AppContext {
  policy: Policy;
  /** For the person. It gets only scrubbed text. */
  log(line: string): void;
}

function isAllowed({ name, tags }: Pick<SessionRecord, "name" | "tags">, { allow }: Policy): boolean {
  if (!allow?.length) return true;
  return allow.some((entry) => {
    const [, kind, word = ""] = /^(?:(name|tag):)?(.*)$/s.exec(entry.normalize("NFC")) ?? [];
    return (kind !== "tag" && word === name) || (kind !== "name" && tags.includes(word));
  });
}

export async function listAllowed(tags: string[] | undefined, host: AgentHost): Promise<Listing> {
  const { sessions, damaged } = await listNamed({ tags }, host);
  return {
    sessions: sessions.filter(({ record }) => isAllowed(record, host.policy)),
    // Whose they are cannot be told.
    damaged: host.policy.allow?.length ? [] : damaged,
  };
}

/** A name or an id, and never a path. A session that is not allowed looks like one that is not there. */
export async function findAllowed(reference: string, host: AgentHost): Promise<SessionInfo> {
  const info = await openStore(host).find(reference);
  if (info && isAllowed(info.record, host.policy)) return info;
  const { code, message, fix } = notFound(reference, await listAllowed(undefined, host));
  throw new PspError(code, message, fix.replace("`psp list`", "psp_list_sessions"));
}

/** Admits a name that is about to be written, and gives the session that it already stands for, if any. */
export async function admitTarget(
  name: string,
  tags: string[] | undefined,
  host: AgentHost,
): Promise<SessionInfo | undefined> {
  const wanted = { name: checkName(name), tags: checkTags(tags ?? []) };
  const existing = await openStore(host).find(wanted.name);
  if (isAllowed(existing?.record ?? wanted, host.policy)) return existing;
  throw new PspError(
    "consent_required",
    `This server may not write a session named ${JSON.stringify(name)}.`,
    `It is confined to these names and tags: ${listed(host.policy.allow ?? [])}. Use one, or ask the person to widen --allow.`,
  );
}
