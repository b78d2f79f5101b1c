import { PspError } from "../../../base/errors.js";
import type { CommandSpec } from "../../command.js";
import { repeatable } from "../../flags.js";
import { formatHealth } from "../../print/named.js";

interface Flags {
  probe?: string;
  head?: boolean;
  service?: string;
  identity?: string;
  scopes?: string;
  clearProbes?: boolean;
  trustProbes?: boolean;
  fresh?: boolean;
  require?: string[];
  requireScope?: string[];
  digest?: string;
  wait?: string;
  timeout?: string;
  allowExpired?: boolean;
}

export const check: CommandSpec<Flags> = {
  name: "check",
  summary: "Ask the site whether a stored login is alive, and whose it is",
  examples: [
    "psp check work --probe https://example.com/api/me --identity json:user.email",
    "psp check work --fresh --require github:ada",
  ],
  // Longer than a request may take, so that a token which the site rotates is saved even after Ctrl-C.
  graceMs: 20_000,
  declare: (command) =>
    command
      .argument("<name>", "the stored session")
      .option("--fresh", "ask the site even if a recent result is cached")
      .option("--require <service[:identity]>", "fail unless this login is proven (repeatable)", repeatable)
      .option("--require-scope <scope>", "each required login must have this scope (repeatable)", repeatable)
      .option("--digest <digest>", "fail unless the state is exactly this one, and logged in")
      .option("--probe <url>", "set and keep a probe: a page that answers 2xx only when logged in")
      .option("--head", "probe with HEAD instead of GET")
      .option("--service <name>", "what to call the probe's service")
      .option("--identity <selector>", "where its answer names the user: json:PATH, header:NAME or text:A*B")
      .option("--scopes <selector>", "where its answer lists the scopes")
      .option("--clear-probes", "forget the session's own probes")
      .option("--trust-probes", "consent to the probes and proxy that came with an import")
      .option("--wait <time>", "wait this long for a session in use, before giving the cached result")
      .option("--timeout <time>", "how long each request may take (default: 10s)")
      .option("--allow-expired", "check a session that has passed its time to live"),
  async run([name = ""], flags, cli) {
    const { checkNamed } = await import("../../../operations/named/check.js");
    const { parseRequirement } = await import("../../../health/require.js");
    const { parseDuration } = await import("../../../session/expiry.js");
    const { describeHolder } = await import("../../../store/errors.js");
    const { probe: url, head, service, identity, scopes } = flags;
    if (url === undefined && (head || service || identity || scopes))
      throw needs("--head, --service, --identity and --scopes describe a probe.", "--probe URL");
    if (flags.requireScope && !flags.require)
      throw needs("A scope belongs to a service.", "--require SERVICE");
    const duration = (text?: string): number | undefined =>
      text === undefined ? undefined : Math.min(parseDuration(text), 2 ** 31 - 1);

    const { manifest, cached, heldBy, problem } = await checkNamed(
      name,
      {
        ...flags,
        probe:
          url === undefined ? undefined : { url, method: head ? "HEAD" : "GET", service, identity, scopes },
        require: flags.require?.map((text) => parseRequirement(text, flags.requireScope)),
        waitMs: duration(flags.wait),
        timeoutMs: duration(flags.timeout),
        // Commands that were started together share a probe, however slowly each one loads.
        askedAt: performance.timeOrigin,
        signal: cli.signal,
        onProgress: cli.onProgress,
      },
      cli,
    );
    if (heldBy) cli.say(`Note: no probe was sent, since it is in use by ${describeHolder(heldBy)}.`);
    const error = problem && { code: problem.code, message: problem.message, fix: problem.fix };
    if (error) cli.say(`Error: ${error.message} [${error.code}]\nFix: ${error.fix}`);
    return {
      json: { status: manifest.status, cached, heldBy, error, manifest },
      text: formatHealth(manifest, cached),
      exitCode: error ? 3 : Number(manifest.status === "unknown" && !flags.require),
    };
  },
};

function needs(why: string, flag: string): PspError {
  return new PspError("bad_usage", why, `Add ${flag}.`);
}
