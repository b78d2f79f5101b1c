import type { Progress } from "../base/report.js";

/** What any long operation accepts from its caller. */
export interface TaskOptions {
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}
