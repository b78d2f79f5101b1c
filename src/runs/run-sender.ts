import { setTimeout as delay } from "node:timers/promises";
import { PspError } from "../base/errors.js";
import { RUN_HEARTBEAT_MS, type RunReport } from "../contract/runs.js";
import type { ServerClient } from "../store/remote/client.js";
import type { Settings } from "../system/settings.js";

const REQUEST_MS = 10_000;
const WHILE_WAITING_MS = 1000;
/** All that a server which never answers can add to a job's time. */
const LAST_REPORT_MS = 2000;

interface Listeners {
  onNotice?: (message: string) => void;
  onConfirmed(interactionId: string): void;
}

/** Keeps a server told of a report that changes. It never throws, and only `finish` waits. */
export class RunSender {
  readonly #stop = new AbortController();
  #client: Promise<ServerClient> | undefined;
  #sending: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #isStale = false;
  #hasWarned = false;

  constructor(
    private readonly id: string,
    private readonly report: RunReport,
    private readonly settings: Settings,
    private readonly listeners: Listeners,
  ) {}

  send(): void {
    this.#isStale = true;
    this.#sending ??= this.#catchUp();
  }

  async finish(): Promise<void> {
    this.send();
    const waited = delay(LAST_REPORT_MS, undefined, { signal: this.#stop.signal }).then(
      () => this.#warn("The server did not answer."),
      () => {},
    );
    await Promise.race([this.#sending, waited]);
    this.#stop.abort();
    clearTimeout(this.#timer);
  }

  async #catchUp(): Promise<void> {
    const { signal } = this.#stop;
    clearTimeout(this.#timer);
    do {
      this.#isStale = false;
      await this.#put().catch((error: unknown) => {
        if (!signal.aborted) this.#warn(error instanceof PspError ? error.message : "");
      });
    } while (this.#isStale && !signal.aborted);
    this.#sending = undefined;
    const pause = this.report.interaction ? WHILE_WAITING_MS : RUN_HEARTBEAT_MS;
    if (!signal.aborted) this.#timer = setTimeout(() => this.send(), pause).unref();
  }

  async #put(): Promise<void> {
    const { report, listeners, settings } = this;
    this.#client ??= import("../store/remote/client.js").then(({ ServerClient }) =>
      ServerClient.open(settings, { onWarning: listeners.onNotice }),
    );
    const client = await this.#client;
    report.sequence++;
    const options = { body: report, timeoutMs: REQUEST_MS, signal: this.#stop.signal };
    const { confirmed } = await client.call("reportRun", { params: { id: this.id }, ...options });
    if (confirmed) listeners.onConfirmed(confirmed.interactionId);
  }

  #warn(reason: string): void {
    if (!this.#hasWarned) this.listeners.onNotice?.(`This run could not be reported. ${reason}`.trim());
    this.#hasWarned = true;
  }
}
