import { mkdir, realpath } from "node:fs/promises";
import { dirname } from "node:path";
import type { CallToolResult, Tool } from "@modelcontextprotocol/server";
import { scratchFolder } from "../../files/scratch.js";
import type { McpContext } from "../agent/context.js";
import type { Loaded } from "../agent/loaded.js";
import type { Policy } from "../agent/policy.js";
import { allowedTools, checkInput } from "./allowed.js";
import { connectInner, type Inner, importPlaywrightMcp, type PlaywrightMcp } from "./inner.js";
import { withoutSecrets, withSnapshotText } from "./result.js";

/** These pass through a page's address without ever being stored. */
const GRANT_PARAMETERS = [
  "access_token",
  "id_token",
  "refresh_token",
  "token",
  "code",
  "client_secret",
  "password",
];

/** Playwright's `browser_*` tools, each call going to the caller's current session. */
export interface BrowserTools {
  /** The same for the server's whole life, since many clients read it only once. */
  readonly tools: Tool[];
  call(
    name: string,
    input: Record<string, unknown>,
    mcp: McpContext,
    signal: AbortSignal,
  ): Promise<CallToolResult>;
}

interface Bound {
  inner: Inner;
  folder: string;
}

/** Undefined where @playwright/mcp is not installed. */
export async function loadBrowserTools({ exposeSecrets }: Policy): Promise<BrowserTools | undefined> {
  const playwright = await importPlaywrightMcp();
  if (!playwright) return undefined;
  const sample = await connectInner(playwright, {});
  const all = await sample.tools().finally(sample.close);
  const bound = new WeakMap<Loaded, Bound>();

  return {
    // A session's browser is closed by session_close, which saves it first.
    tools: exposeSecrets ? all.filter(({ name }) => name !== "browser_close") : allowedTools(all),
    call(name, input, mcp, signal) {
      const loaded = mcp.get();
      return loaded.inTurn(async (ending) => {
        const { inner, folder } = bound.get(loaded) ?? (await bind(playwright, loaded, !exposeSecrets));
        bound.set(loaded, { inner, folder });
        const checked = exposeSecrets ? input : await checkInput(name, input, folder);
        // Over CDP, Playwright leaves downloads to the browser, which would use the person's own folder.
        await Promise.all([loaded.scanner.downloadTo(folder), loaded.glance()]);
        const { content, isError } = await inner.call(name, checked, AbortSignal.any([signal, ending]));
        const sighting = await loaded.look();
        const shown: CallToolResult["content"] = [];
        for (const part of content) {
          if (part.type === "text") {
            const text = await withSnapshotText(part.text, folder);
            const hidden = (): string =>
              withoutSecrets(text, sighting, mcp.scrubber).replaceAll(loaded.cdpUrl, "its browser");
            shown.push({ type: "text", text: exposeSecrets ? text : hidden() });
          } else if (part.type === "image" || exposeSecrets) shown.push(part);
        }
        return { content: shown, isError };
      });
    },
  };
}

async function bind(playwright: PlaywrightMcp, loaded: Loaded, guarded: boolean): Promise<Bound> {
  const scratch = await scratchFolder();
  loaded.alsoClose(scratch.remove);
  await mkdir(scratch.file("files"), { mode: 0o700 });
  const folder = await realpath(scratch.file("files"));
  loaded.scanner.onDownload((path) => {
    if (dirname(path) === folder)
      loaded.options.onNotice(`Downloaded ${path}. It is deleted when the session closes.`);
  });
  const inner = await connectInner(playwright, {
    browser: { cdpEndpoint: loaded.cdpUrl },
    outputDir: folder,
    filePaths: "absolute",
    // A page's own tools would change the list.
    webmcp: false,
    // The code that it prints repeats whatever was typed.
    ...(guarded && { codegen: "none", redactUrlParams: GRANT_PARAMETERS }),
  });
  loaded.alsoClose(inner.close);
  return { inner, folder };
}
