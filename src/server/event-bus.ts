import type { ServerEvent } from "./events.js";

type Listener = (event: ServerEvent) => unknown;

/** Passes the backend's events to this replica's listeners. A listener that fails does not stop the others. */
export class EventBus {
  readonly #listeners = new Set<Listener>();

  constructor(private readonly onError: (error: unknown) => void) {}

  subscribe(listener: Listener): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  emit(event: ServerEvent): void {
    for (const listener of [...this.#listeners]) (async () => listener(event))().catch(this.onError);
  }
}
