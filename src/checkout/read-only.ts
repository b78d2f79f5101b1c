import type { AppContext } from "../app/context.js";
import { badUsage, PspError } from "../base/errors.js";
import { listed } from "../base/words.js";
import { rotated } from "../health/tokens.js";
import { applyChange } from "../session/change.js";
import type { StoredSession } from "../store/store.js";
import { candidatesFor } from "./lease.js";
import type { LiveSession, LiveSessionKind } from "./live-session.js";
import type { SessionChoice, UseOptions } from "./options.js";
import { takeCheckedCopy } from "./take-copy.js";

const LABELS_SHOWN = 3;

/** The parts of a `Checkout` that its users need, with no lease behind them. */
export interface ReadOnlyUse<Live extends LiveSession> {
  stored: StoredSession;
  signal: AbortSignal;
  live: Live;
  save(): Promise<void>;
  finish(): Promise<void>;
}

export async function startReadOnly<Live extends LiveSession>(
  choice: SessionChoice,
  kind: LiveSessionKind<Live>,
  options: UseOptions,
  app: AppContext,
): Promise<ReadOnlyUse<Live>> {
  const { onNotice } = options;
  const [{ record }] = await candidatesFor(choice, options, app);
  const stored = await takeCheckedCopy(record.name, { ...options, use: "read-only run" }, app);
  const live = await kind.open(stored);

  return {
    stored,
    signal: live.gone ?? new AbortController().signal,
    live,
    async save() {
      throw badUsage("A read-only session is never saved.", "Use it without --read-only.");
    },
    async finish() {
      try {
        const labels = rotated(stored.session, applyChange(stored.session, await live.read()));
        if (labels.length === 0) return;
        onNotice?.(
          `The site replaced ${listed(labels.slice(0, LABELS_SHOWN))}, and a read-only run saves nothing. If that token rotates and is single-use, the stored login is now spent: run without --read-only.`,
        );
      } catch (error) {
        if (!(error instanceof PspError)) throw error;
        onNotice?.(`The copy could not be read, so any rotation went unseen. ${error.message}`);
      } finally {
        await live.close();
      }
    },
  };
}
