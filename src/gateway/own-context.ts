import type { TargetView } from "./hiding.js";
import type { Stage, TargetFacts } from "./stage.js";

// The commands that mean the default context when they name none.
const IN_A_CONTEXT =
  /^(Target\.createTarget|Storage\.(get|set|clear)Cookies|Browser\.(setPermission|grantPermissions|resetPermissions|setDownloadBehavior|cancelDownload))$/;

/** Passes one context off as the default one of a browser that holds nothing else. */
export class OwnContext implements TargetView {
  /** The further contexts that clients have made. */
  readonly #made = new Set<string>();
  readonly #foreign = new Set<string>();

  constructor(private readonly id: string) {}

  /** The context itself, and those that clients have made. */
  all(): string[] {
    return [this.id, ...this.#made];
  }

  shows({ targetId, browserContextId }: TargetFacts): boolean {
    if (!browserContextId || browserContextId === this.id || this.#made.has(browserContextId)) return true;
    this.#foreign.add(targetId);
    return false;
  }

  hides(targetId: string): boolean {
    return this.#foreign.has(targetId);
  }

  stage(): Stage {
    return {
      command: ({ method, params, sessionId }) => {
        // A page's session knows its own context, and refuses to be told.
        if (IN_A_CONTEXT.test(method) && !(sessionId && method.startsWith("Storage.")))
          params.browserContextId ??= this.id;
        if (method === "Target.createBrowserContext")
          return {
            onReply: (reply) => {
              if (reply.result) this.#made.add(String(reply.result.browserContextId));
              return reply;
            },
          };
        if (method !== "Target.getBrowserContexts") return undefined;
        return {
          onReply: (reply) => {
            const all = reply.result?.browserContextIds;
            if (!Array.isArray(all)) return reply;
            const browserContextIds = all.filter((id) => this.#made.has(id));
            return { ...reply, result: { browserContextIds, defaultBrowserContextId: this.id } };
          },
        };
      },
    };
  }
}
