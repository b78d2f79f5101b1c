import { InvalidArgumentError, Option } from "commander";
import { badUsage } from "../../../base/errors.js";
import type { ServerOptions } from "../../../server/options.js";
import type { CommandSpec } from "../command.js";
import { portNumber, positiveNumber, repeatable } from "../flags.js";
import { milliseconds, SAVE_GRACE_MS } from "../use-flags.js";

const MAX_MEGABYTES = 256;

interface Flags extends Pick<ServerOptions, "host" | "port" | "publicUrl" | "rateLimit" | "logLevel"> {
  allowHost?: string[];
  allowOrigin?: string[];
  allowPrivate?: string[];
  trustProxy?: string[];
  tlsCert?: string;
  tlsKey?: string;
  maxBody: number;
  keepExpired: string;
  keepAudit: string;
  replaceAdminKey?: boolean;
  maxBrowsers: number;
  browserIdle: string;
  browserProvider: ServerOptions["browsers"]["provider"];
  browserUrl?: string[];
}

function wholeNumber(value: string): number {
  if (/^\d{1,9}$/.test(value)) return Number(value);
  throw new InvalidArgumentError("It must be a whole number.");
}

export const serve: CommandSpec<Flags> = {
  name: "serve",
  summary: "Run the team server: a REST API, live updates, logged-in browsers and a dashboard",
  examples: [
    "psp serve",
    "psp serve --host 0.0.0.0 --port 443 --public-url https://psp.example.com --tls-cert cert.pem --tls-key key.pem",
    "PSP_DATABASE_URL=postgres://psp@db/psp psp serve --public-url https://psp.example.com --trust-proxy 127.0.0.1",
  ],
  graceMs: SAVE_GRACE_MS + 20_000,
  declare: (command) =>
    command
      .option("--host <host>", "the address to listen on", "127.0.0.1")
      .option("--port <port>", "the port, or 0 for any", portNumber, 3000)
      .option("--tls-cert <file>", "serve HTTPS with this PEM certificate chain")
      .option("--tls-key <file>", "and this PEM key")
      .option("--public-url <url>", "the address that clients use")
      .option(
        "--trust-proxy <range>",
        "believe this proxy's X-Forwarded-For and -Proto (repeatable)",
        repeatable,
      )
      .option("--allow-host <name>", "another name that the server goes by (repeatable)", repeatable)
      .option("--allow-origin <url>", "a site whose pages may open WebSockets (repeatable)", repeatable)
      .option(
        "--allow-private <place>",
        "a private address, range or name that probes and browsers may reach, or all (repeatable)",
        repeatable,
      )
      .option("--max-body <MB>", "the largest session", positiveNumber, MAX_MEGABYTES)
      .option("--rate-limit <n>", "requests a minute for each key, or 0 for no limit", wholeNumber, 12_000)
      .option("--keep-expired <time>", "delete a session this long after it expires", "forever")
      .option("--keep-audit <time>", "how long audit entries are kept, or forever", "90d")
      .option("--replace-admin-key", "on PostgreSQL, revoke the first admin key in favour of this one")
      .addOption(
        new Option("--log-level <level>", "debug logs every request")
          .choices(["debug", "info", "warn", "error", "silent"])
          .default("info"),
      )
      .option("--max-browsers <n>", "the most browsers at once", wholeNumber, 8)
      .option("--browser-idle <time>", "save and close a browser that is unused for this long", "5m")
      .addOption(
        new Option("--browser-provider <name>", "where browsers come from")
          .choices(["local", "cdp", "browserbase"])
          .default("local"),
      )
      .option("--browser-url <url>", "an endpoint of the cdp provider's pool (repeatable)", repeatable),
  async run(_, flags, cli) {
    const options = await optionsOf(flags);
    // The log's reader may go away, and the browsers must still be written back.
    process.stderr.on("error", () => {});
    const server = await import("../../../server/start/serve.js");
    await server.serve(options, cli.settings, {
      signal: cli.signal,
      onReady(ready) {
        const store = ready.store === "postgres" ? "PostgreSQL" : cli.settings.storageDir;
        const keyPlace = ready.adminKeyFile ?? (cli.settings.apiKey && "PSP_API_KEY");
        const lines = [
          `Serving the API and the dashboard at ${options.publicUrl ?? ready.url}`,
          `Sessions are in ${store}.`,
          ...(keyPlace
            ? [`The admin key is in ${keyPlace}. Give a teammate their own with \`psp keys create NAME\`.`]
            : []),
        ];
        cli.ready({ json: ready, text: lines.join("\n") });
      },
    });
  },
};

async function optionsOf(flags: Flags): Promise<ServerOptions> {
  const { host, port, publicUrl, rateLimit, logLevel, tlsCert: certFile, tlsKey: keyFile } = flags;
  const idleMs = await milliseconds(flags.browserIdle);
  // Node would take an empty host for every address.
  if (host.trim() === "") throw badUsage("--host is empty.", "Give 127.0.0.1, or 0.0.0.0 for every address.");
  if (!certFile !== !keyFile)
    throw badUsage("TLS needs a certificate and its key.", "Give both --tls-cert and --tls-key.");
  if (flags.maxBody > MAX_MEGABYTES)
    throw badUsage(`No session can be larger than ${MAX_MEGABYTES} MB.`, "Give a smaller --max-body.");
  if (!idleMs) throw badUsage("A browser would close as soon as it opened.", "Give --browser-idle 5m.");
  if (flags.browserUrl && flags.browserProvider !== "cdp")
    throw badUsage("--browser-url names a pool.", "Add --browser-provider cdp.");
  return {
    host: host.replace(/^\[(.*)\]$/, "$1"),
    port,
    publicUrl,
    allowHosts: flags.allowHost ?? [],
    allowOrigins: flags.allowOrigin ?? [],
    allowPrivate: flags.allowPrivate ?? [],
    trustProxy: flags.trustProxy ?? [],
    tls: certFile && keyFile ? { certFile, keyFile } : undefined,
    maxBodyBytes: Math.ceil(flags.maxBody * 2 ** 20),
    rateLimit,
    retention: { expired: flags.keepExpired, audit: flags.keepAudit },
    replaceAdminKey: Boolean(flags.replaceAdminKey),
    logLevel,
    browsers: {
      provider: flags.browserProvider,
      urls: flags.browserUrl ?? [],
      max: flags.maxBrowsers,
      idleMs,
    },
  };
}
