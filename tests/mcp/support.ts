import { mkdirSync, readdirSync } from "node:fs";
import {
  Client,
  type ClientOptions,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect } from "vitest";
import { CLI_PATH, startCli, testEnv } from "../support/cli.js";
import { processesOf } from "../support/processes.js";
import { waitFor } from "../support/wait.js";
import { startWorld } from "../use/support.js";

export const STATELESS: ClientOptions = { versionNegotiation: { mode: { pin: "2026-07-28" } } };

const PATIENCE = { timeout: 110_000 };

async function agentOver(transport: Transport, options: ClientOptions | undefined, heard: string[]) {
  const client = new Client({ name: "test", version: "1" }, options);
  await client.connect(transport, PATIENCE);
  const deliver = transport.onmessage!;
  transport.onmessage = (message, extra) => {
    heard.push(JSON.stringify(message));
    deliver(message, extra);
  };
  async function attempt(name: string, input: object = {}, more = {}) {
    const result = await client.callTool(
      { name, arguments: { ...input } },
      { ...PATIENCE, onprogress() {}, ...more },
    );
    const text = result.content.map((part) => (part.type === "text" ? part.text : "")).join("\n");
    return { ...result, text, data: result.structuredContent as any };
  }
  async function succeed(name: string, input?: object) {
    const result = await attempt(name, input);
    expect(result.isError, result.text).toBeFalsy();
    return result;
  }
  return {
    client,
    attempt,
    /** The structured result of one of PSP's tools. */
    call: async (name: string, input?: object) => (await succeed(name, input)).data,
    /** The text of a browser tool's result. */
    browse: async (name: string, input?: object) => (await succeed(`browser_${name}`, input)).text,
    async refusal(name: string, input?: object) {
      const { isError, text } = await attempt(name, input);
      expect(isError, text).toBe(true);
      return text;
    },
    async read(uri: string) {
      return JSON.parse(((await client.readResource({ uri })).contents[0] as { text: string }).text);
    },
  };
}

/** A site, a store and a temporary folder, with servers on them. `heard` is every message and log line. */
export async function startMcpWorld(options: Parameters<typeof startWorld>[0] = {}) {
  const world = await startWorld(options);
  const tmp = world.dir.file("t");
  mkdirSync(tmp);
  const env = { ...world.env, TMPDIR: tmp };
  const heard: string[] = [];
  const stops: (() => Promise<unknown>)[] = [];
  return {
    ...world,
    env,
    tmp,
    heard,
    /** What PSP keeps in the temporary folder while a session is loaded. */
    leftovers: () => readdirSync(tmp).filter((name) => /^(psp|playwright)/.test(name)),
    holder: async (name: string) => (await world.stored(name)).holder,

    async agent(args: string[] = [], more: { env?: object; client?: ClientOptions } = {}) {
      const transport = new StdioClientTransport({
        command: process.execPath,
        args: [CLI_PATH, "mcp", ...args],
        env: testEnv({ ...env, ...more.env }) as Record<string, string>,
        stderr: "pipe",
      });
      transport.stderr!.on("data", (chunk) => heard.push(String(chunk)));
      const agent = await agentOver(transport, more.client, heard);
      // Anything on standard output that is not the protocol arrives here.
      agent.client.onerror = (error) => heard.push(`client error: ${error.message}`);
      stops.push(() => agent.client.close());
      return { ...agent, pid: transport.pid! };
    },

    async httpServer(args: string[] = [], more = {}) {
      const server = startCli(["mcp", "--port", "0", "--json", ...args], { env: { ...env, ...more } });
      stops.push(() => {
        server.child.kill();
        return server.done;
      });
      const ready = await waitFor("the ready line", () => JSON.parse(server.output.stdout), 60_000);
      return { ...server, ...(ready as { url: string; tokenFile?: string }) };
    },

    async httpAgent(url: string, token: string, client?: ClientOptions) {
      const requestInit = { headers: { authorization: `Bearer ${token}` } };
      const transport = new StreamableHTTPClientTransport(new URL(url), { requestInit });
      const agent = await agentOver(transport, client, heard);
      stops.push(() => agent.client.close());
      return { ...agent, transport };
    },

    async [Symbol.asyncDispose]() {
      await Promise.all(stops.map((stop) => stop()));
      // A client kills a server that is slow to end, and its browser then quits in its own time.
      if (process.platform === "linux")
        await waitFor("the browsers to end", () => processesOf(tmp).length === 0);
      world[Symbol.dispose]();
    },
  };
}

export type McpWorld = Awaited<ReturnType<typeof startMcpWorld>>;

/** The reference of the element that a snapshot names. */
export function refOf(snapshot: string, label: string) {
  return new RegExp(`"${label}".*\\[ref=(\\w+)\\]`).exec(snapshot)![1];
}
