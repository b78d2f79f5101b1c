import type { Progress } from "../base/report.js";
import type { Settings } from "../system/settings.js";

/** What any long operation accepts from its caller. */
export interface TaskOptions {
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

/** What an entry point gives every operation. */
export interface Host {
  settings: Settings;
  /** Present only where a person can answer. `confirm` is set for a new passphrase. */
  askPassphrase?: (confirm: boolean) => Promise<string>;
}
