import { PspError } from "../../base/errors.js";
import { listed } from "../../base/words.js";
import { rotated } from "../../health/rotation.js";
import type { StoredSession } from "../../store/store.js";
import { takeCheckedCopy } from "../named/take-copy.js";
import type { Host } from "../options.js";
import { applied } from "./changes.js";
import type { Jar, JarKind } from "./jar.js";
import { candidatesFor } from "./lease.js";
import type { SessionChoice, UseOptions } from "./options.js";

const LABELS_SHOWN = 3;

/** The parts of a `Cycle` that its users need, with no lease behind them. */
export interface ReadOnlyUse<J extends Jar> {
  held: { stored: StoredSession };
  signal: AbortSignal;
  jar: J;
  save(): Promise<void>;
  finish(): Promise<void>;
}

export async function startReadOnly<J extends Jar>(
  choice: SessionChoice,
  kind: JarKind<J>,
  options: UseOptions,
  host: Host,
): Promise<ReadOnlyUse<J>> {
  const { onNotice } = options;
  const [{ record }] = await candidatesFor(choice, options, host);
  const stored = await takeCheckedCopy(record.name, { ...options, use: "read-only run" }, host);
  const jar = await kind.open(stored);

  return {
    held: { stored },
    signal: jar.gone ?? new AbortController().signal,
    jar,
    async save() {
      throw new PspError("bad_usage", "A read-only session is never saved.", "Use it without --read-only.");
    },
    async finish() {
      try {
        const labels = rotated(stored.session, applied(stored.session, await jar.read()));
        if (labels.length === 0) return;
        onNotice?.(
          `The site replaced ${listed(labels.slice(0, LABELS_SHOWN))}, and a read-only run saves nothing. If that token rotates and is single-use, the stored login is now spent: run without --read-only.`,
        );
      } catch (error) {
        if (!(error instanceof PspError)) throw error;
        onNotice?.(`The copy could not be read, so any rotation went unseen. ${error.message}`);
      } finally {
        await jar.close();
      }
    },
  };
}
