import { openStore } from "../app/open-store.js";
import { type CheckOptions, type CheckResult, checkNamed } from "../checkout/check.js";
import type { Manifest } from "../contract/manifest.js";
import type { Holder } from "../contract/record.js";
import type { WriteOptions } from "../files/write.js";
import { parseRequirement, type Requirement } from "../health/require.js";
import * as records from "../named/records.js";
import { type SaveNamedOptions, saveNamed } from "../named/save.js";
import { type CloneOptions, cloneNamed, rollbackNamed } from "../operations/copy.js";
import { exportNamed, type ImportOptions, importNamed } from "../operations/exchange.js";
import type { PSPSession } from "../session/schema.js";
import { validateSession } from "../session/validate.js";
import type { Listing, SessionInfo } from "../store/store.js";
import { appContext } from "./context.js";

/** Requirements may be given as on the command line: `github` or `github:ada`. */
export type WithRequirements<Options> = Omit<Options, "require"> & { require?: (string | Requirement)[] };

export function requirementsOf(given: (string | Requirement)[] | undefined): Requirement[] | undefined {
  return given?.map((item) => (typeof item === "string" ? parseRequirement(item) : item));
}

type CheckRequest = WithRequirements<Omit<CheckOptions, "runners" | "askedAt">>;

/** The store of named sessions: one method for each command of the same name. A name may also be an id. */
export const sessions = {
  async save(
    name: string,
    session: PSPSession,
    options: Pick<SaveNamedOptions, "tags" | "ttl" | "replace" | "force"> = {},
  ): Promise<SessionInfo> {
    const { record, health, holder } = await saveNamed(name, validateSession(session), options, appContext());
    return { record, health, holder };
  },
  /** The session itself, secrets and all, with no lease. To work in a login that rotates, use `withSession`. */
  async get(name: string): Promise<PSPSession> {
    return (await openStore(appContext()).get(name, { use: "read" })).session;
  },
  list: (options: { tags?: string[] } = {}): Promise<Listing> => records.listNamed(options, appContext()),
  /** Also takes `psp://sessions/{id}/manifest`. */
  manifest: (name: string): Promise<Manifest> => records.readManifest(name, appContext()),
  /** A dead login is the result's `problem`; it is not thrown. */
  check: async (name: string, options: CheckRequest = {}): Promise<CheckResult> =>
    checkNamed(name, { ...options, require: requirementsOf(options.require) }, appContext()),
  import: (path: string, options: ImportOptions = {}): ReturnType<typeof importNamed> =>
    importNamed(path, options, appContext()),
  export: (
    name: string,
    path: string,
    options: WriteOptions & { allowExpired?: boolean } = {},
  ): ReturnType<typeof exportNamed> => exportNamed(name, path, options, appContext()),
  clone: (name: string, newName: string, options: CloneOptions = {}): ReturnType<typeof cloneNamed> =>
    cloneNamed(name, newName, options, appContext()),
  tag: (name: string, change: { add?: string[]; remove?: string[] }): Promise<SessionInfo> =>
    records.tagNamed(name, change, appContext()),
  history: (name: string): Promise<records.History> => records.historyOf(name, appContext()),
  rollback: (name: string, revision?: number): ReturnType<typeof rollbackNamed> =>
    rollbackNamed(name, revision, appContext()),
  release: (name: string): Promise<Holder | undefined> => records.releaseNamed(name, appContext()),
  remove: (name: string, options: { force?: boolean } = {}): Promise<void> =>
    records.removeNamed(name, options, appContext()),
  prune: (options: { dryRun?: boolean } = {}): Promise<records.Pruned> =>
    records.pruneNamed(options, appContext()),
};
