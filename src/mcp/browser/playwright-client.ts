import type { CallToolResult, Tool } from "@modelcontextprotocol/server";
import { hasCode, PspError } from "../../base/errors.js";
import { unlessAborted } from "../../system/deadline.js";
import { packageVersion } from "../../system/version.js";

interface Reply {
  id?: number;
  method?: string;
  result?: unknown;
  error?: { message: string };
}

/** What Playwright's server needs of a transport. */
interface Transport {
  start(): Promise<void>;
  send(message: Reply): Promise<void>;
  close(): Promise<void>;
  onmessage?(message: object): void;
  onclose?(): void;
}

export interface PlaywrightMcp {
  createConnection(
    config: object,
  ): Promise<{ connect(transport: Transport): Promise<void>; close(): Promise<void> }>;
}

export interface PlaywrightClient {
  tools(): Promise<Tool[]>;
  call(name: string, input: object, signal: AbortSignal): Promise<CallToolResult>;
  close(): Promise<void>;
}

/** Undefined where it is not installed. */
export async function importPlaywrightMcp(): Promise<PlaywrightMcp | undefined> {
  try {
    return (await import("@playwright/mcp")) as PlaywrightMcp;
  } catch (error) {
    if (hasCode(error, "MODULE_NOT_FOUND")) return undefined;
    throw error;
  }
}

/** One of Playwright's servers, in this process. It takes only three kinds of request, so no MCP client is installed. */
export async function connectPlaywright(
  { createConnection }: PlaywrightMcp,
  config: object,
): Promise<PlaywrightClient> {
  const waiting = new Map<number | undefined, (reply: Reply) => void>();
  let lastId = 0;
  const transport: Transport = {
    start: async () => {},
    send: async (message) => (message.method ? undefined : waiting.get(message.id)?.(message)),
    close: async () => transport.onclose?.(),
  };
  const post = (message: object): void => transport.onmessage?.({ jsonrpc: "2.0", ...message });
  const ask = async <T>(method: string, params: object, signal?: AbortSignal): Promise<T> => {
    const id = ++lastId;
    const reply = new Promise<Reply>((resolve) => waiting.set(id, resolve));
    try {
      if (!signal?.aborted) post({ id, method, params });
      const { result, error } = await unlessAborted(reply, signal);
      if (error) throw new PspError("browser_error", `Playwright refused: ${error.message}`, "Try again.");
      return result as T;
    } finally {
      waiting.delete(id);
      if (signal?.aborted) post({ method: "notifications/cancelled", params: { requestId: id } });
    }
  };

  const server = await createConnection(config);
  await server.connect(transport);
  const clientInfo = { name: "psp", version: packageVersion() };
  await ask("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo });
  post({ method: "notifications/initialized" });
  return {
    tools: async () => (await ask<{ tools: Tool[] }>("tools/list", {})).tools,
    call: (name, input, signal) => ask("tools/call", { name, arguments: input }, signal),
    close: () => server.close(),
  };
}
