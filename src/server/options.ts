export interface ServerOptions {
  host: string;
  port: number;
  /** The address that clients use, where a proxy makes it differ from the one listened on. */
  publicUrl?: string;
  /** Host names to accept, besides that of `publicUrl` and the machine's own. */
  allowHosts: string[];
  /** Other sites whose pages may open a WebSocket with a ticket. */
  allowOrigins: string[];
  /** Private places that probes and browsers may reach from an exposed server. `all` lifts the guard. */
  allowPrivate: string[];
  /** The addresses of proxies whose X-Forwarded-For and X-Forwarded-Proto are believed. */
  trustProxy: string[];
  tls?: { certFile: string; keyFile: string };
  maxBodyBytes: number;
  /** Requests a minute for each key, on each replica. 0 is no limit. */
  rateLimit: number;
  /** Durations, or `forever`. */
  retention: { expired: string; audit: string };
  /** Accept a first admin key that differs from the database's. */
  replaceAdminKey: boolean;
  logLevel: string;
  browsers: {
    provider: "local" | "browserbase" | "cdp";
    /** The endpoints of the `cdp` provider. */
    urls: string[];
    /** On each replica. */
    max: number;
    idleMs: number;
  };
}
