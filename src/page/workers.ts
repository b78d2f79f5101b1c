import type { Part, Worker } from "./api.js";
import { errorName, failure, within } from "./errors.js";

const INSTALL_TIMEOUT_MS = 20_000;

export async function* readWorkers(): AsyncGenerator<Part> {
  for (const registration of await navigator.serviceWorker.getRegistrations()) {
    const { scope, updateViaCache, active, waiting, installing } = registration;
    const worker = active ?? waiting ?? installing;
    if (!worker) continue;
    const state = worker.state === "parsed" ? "installing" : worker.state;
    yield { type: "worker", worker: { scope, scriptURL: worker.scriptURL, state, updateViaCache } };
  }
}

/** The browser fetches the script from the site and runs it: a worker's code cannot be handed in. */
export function registerWorker(worker: Worker): Promise<void> {
  return within(INSTALL_TIMEOUT_MS, register(worker));
}

async function register({ scope, scriptURL, updateViaCache }: Worker): Promise<void> {
  const { serviceWorker } = navigator;
  const existing = await serviceWorker.getRegistration(scope);
  if (existing?.scope === scope && existing.active?.scriptURL === scriptURL) return;

  // No API tells whether a worker is a module, and a module fails as a classic script.
  const registration = await serviceWorker
    .register(scriptURL, { scope, updateViaCache })
    .catch((error: unknown) => {
      if (errorName(error) !== "TypeError") throw error;
      return serviceWorker.register(scriptURL, { scope, updateViaCache, type: "module" });
    });
  const { installing } = registration;
  if (!installing) return;
  await new Promise<void>((resolve, reject) => {
    installing.onstatechange = () => {
      // Behind a worker that still serves a page, "installed" is as far as it can get.
      const waits =
        installing.state === "installed" && registration.active && registration.active !== installing;
      if (waits || installing.state === "activated") resolve();
      else if (installing.state === "redundant") reject(failure("InstallError"));
    };
  });
}
