import { Counter, Gauge, Histogram, Registry } from "prom-client";

/** This replica's figures, for Prometheus. */
export class Metrics {
  readonly registry = new Registry();
  readonly #requests = new Counter({
    name: "psp_requests_total",
    help: "Requests, by operation and status.",
    labelNames: ["action", "status"],
    registers: [this.registry],
  });
  readonly #seconds = new Histogram({
    name: "psp_request_seconds",
    help: "How long requests took, by operation.",
    labelNames: ["action"],
    buckets: [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10],
    registers: [this.registry],
  });

  gauge(name: string, help: string, read: () => number): void {
    const collect = (): void => gauge.set(read());
    const gauge = new Gauge({ name: `psp_${name}`, help, collect, registers: [this.registry] });
  }

  observe(action: string, status: number, seconds: number): void {
    this.#requests.inc({ action, status });
    this.#seconds.observe({ action }, seconds);
  }
}
