const pending = new Set<() => void>();
let hooked = false;

/**
 * Runs `clean` (synchronously) if the process exits before the returned function withdraws it.
 * The last resort for browsers and temporary files. The CLI turns signals into an orderly exit.
 */
export function onExit(clean: () => void): () => void {
  if (!hooked) {
    hooked = true;
    process.once("exit", () => {
      for (const task of [...pending].reverse()) {
        try {
          task();
        } catch {
          // The process is ending: one failed clean-up must not stop the others.
        }
      }
    });
  }
  pending.add(clean);
  return () => void pending.delete(clean);
}

/** For the rest of a start, after `resource` was opened: if `work` fails, nobody else could close it. */
export async function closeOnFailure<T>(resource: { close(): unknown }, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    await resource.close();
    throw error;
  }
}
