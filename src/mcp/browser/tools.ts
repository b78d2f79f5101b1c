import { mkdir, realpath } from "node:fs/promises";
import { dirname } from "node:path";
import type { CallToolResult, Tool } from "@modelcontextprotocol/server";
import { scratchFolder } from "../../files/scratch.js";
import type { AgentSession } from "../agent/agent-session.js";
import type { McpContext } from "../agent/context.js";
import type { Policy } from "../agent/policy.js";
import { allowedTools, checkInput } from "./allowed.js";
import {
  connectPlaywright,
  importPlaywrightMcp,
  type PlaywrightClient,
  type PlaywrightMcp,
} from "./playwright-client.js";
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

interface Attachment {
  client: PlaywrightClient;
  folder: string;
}

/** Undefined where @playwright/mcp is not installed. */
export async function loadBrowserTools({ exposeSecrets }: Policy): Promise<BrowserTools | undefined> {
  const playwright = await importPlaywrightMcp();
  if (!playwright) return undefined;
  const sample = await connectPlaywright(playwright, {});
  const all = await sample.tools().finally(sample.close);
  const attachments = new WeakMap<AgentSession, Attachment>();

  return {
    // A session's browser is closed by session_close, which saves it first.
    tools: exposeSecrets ? all.filter(({ name }) => name !== "browser_close") : allowedTools(all),
    call(name, input, mcp, signal) {
      const loaded = mcp.get();
      return loaded.runExclusive(async (closing) => {
        const { client, folder } =
          attachments.get(loaded) ?? (await attach(playwright, loaded, !exposeSecrets));
        attachments.set(loaded, { client, folder });
        const checked = exposeSecrets ? input : await checkInput(name, input, folder);
        // Over CDP, Playwright leaves downloads to the browser, which would use the person's own folder.
        await Promise.all([loaded.scanner.downloadTo(folder), loaded.scanCookies()]);
        const { content, isError } = await client.call(name, checked, AbortSignal.any([signal, closing]));
        const scan = await loaded.scan();
        const shown: CallToolResult["content"] = [];
        for (const part of content) {
          if (part.type === "text") {
            const text = await withSnapshotText(part.text, folder);
            const hidden = (): string =>
              withoutSecrets(text, scan, mcp.scrubber).replaceAll(loaded.cdpUrl, "its browser");
            shown.push({ type: "text", text: exposeSecrets ? text : hidden() });
          } else if (part.type === "image" || exposeSecrets) shown.push(part);
        }
        return { content: shown, isError };
      });
    },
  };
}

async function attach(
  playwright: PlaywrightMcp,
  loaded: AgentSession,
  hideSecrets: boolean,
): Promise<Attachment> {
  const scratch = await scratchFolder();
  loaded.onClose(scratch.remove);
  await mkdir(scratch.file("files"), { mode: 0o700 });
  const folder = await realpath(scratch.file("files"));
  loaded.scanner.onDownload((path) => {
    if (dirname(path) === folder)
      loaded.options.onNotice(`Downloaded ${path}. It is deleted when the session closes.`);
  });
  const client = await connectPlaywright(playwright, {
    browser: { cdpEndpoint: loaded.cdpUrl },
    outputDir: folder,
    filePaths: "absolute",
    // A page's own tools would change the list.
    webmcp: false,
    // The code that it prints repeats whatever was typed.
    ...(hideSecrets && { codegen: "none", redactUrlParams: GRANT_PARAMETERS }),
  });
  loaded.onClose(client.close);
  return { client, folder };
}
