const BOUNDS = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10];

interface Timing {
  byStatus: Map<number, number>;
  /** One for each bound, and one for +Inf. */
  buckets: number[];
  seconds: number;
}

/** This replica's counts, in Prometheus's text format. */
export class Metrics {
  readonly #gauges = new Map<string, { help: string; read: () => number }>();
  readonly #actions = new Map<string, Timing>();

  gauge(name: string, help: string, read: () => number): void {
    this.#gauges.set(`psp_${name}`, { help, read });
  }

  observe(action: string, status: number, seconds: number): void {
    let timing = this.#actions.get(action);
    if (!timing) {
      timing = { byStatus: new Map(), buckets: [...BOUNDS, 0].fill(0), seconds: 0 };
      this.#actions.set(action, timing);
    }
    timing.byStatus.set(status, (timing.byStatus.get(status) ?? 0) + 1);
    timing.seconds += seconds;
    const { buckets } = timing;
    for (const [index, count] of buckets.entries())
      if (seconds <= (BOUNDS[index] ?? seconds)) buckets[index] = count + 1;
  }

  text(): string {
    const heading = (name: string, type: string, help: string): string[] => [
      `# HELP ${name} ${help}`,
      `# TYPE ${name} ${type}`,
    ];
    const counts = heading("psp_requests_total", "counter", "Requests, by operation and status.");
    const times = heading("psp_request_seconds", "histogram", "How long requests took, by operation.");
    for (const [action, { byStatus, buckets, seconds }] of this.#actions) {
      const label = `action="${action}"`;
      for (const [status, count] of byStatus)
        counts.push(`psp_requests_total{${label},status="${status}"} ${count}`);
      for (const [index, count] of buckets.entries())
        times.push(`psp_request_seconds_bucket{${label},le="${BOUNDS[index] ?? "+Inf"}"} ${count}`);
      times.push(`psp_request_seconds_sum{${label}} ${seconds}`);
      times.push(`psp_request_seconds_count{${label}} ${buckets.at(-1)}`);
    }
    const gauges = [...this.#gauges].flatMap(([name, { help, read }]) => [
      ...heading(name, "gauge", help),
      `${name} ${read()}`,
    ]);
    return `${[...counts, ...times, ...gauges].join("\n")}\n`;
  }
}
