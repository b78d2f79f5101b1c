import type { TaskOptions } from "../system/task.js";

const REPEAT_MS = 250;

/** Reports `step` repeatedly until `work` settles, since a listener may show only what comes after a while. */
export function repeatProgress<T>(step: string, { onProgress }: TaskOptions, work: Promise<T>): Promise<T> {
  const timer = setInterval(() => onProgress?.({ step }), REPEAT_MS);
  return work.finally(() => clearInterval(timer));
}
