import { readFileSync } from "node:fs";
import { join } from "node:path";
import { startCli } from "./cli.js";
import { tempDir } from "./temp.js";
import { waitFor } from "./wait.js";

export interface ServerSetup {
  /** More flags for `psp serve`. A `--port` here takes the place of port 0. */
  args?: string[];
  env?: Record<string, string | undefined>;
  /** Replicas of one database also need the same PSP_ENCRYPTION_KEY and PSP_API_KEY in `env`, or one `home`. */
  databaseUrl?: string;
  /** Its PSP_HOME, which then outlives it. By default, a temporary folder. */
  home?: string;
  /** A command to run it under, such as `unshare`. */
  under?: string[];
}

/** Calls the API with one key, or with none. Paths start below /api/v2. */
export function apiClient(url: string, key?: string) {
  const headers: Record<string, string> = key ? { authorization: `Bearer ${key}` } : {};
  /** Gives any answer, a refusal too. */
  async function request(method: string, path: string, body?: unknown, more: Record<string, string> = {}) {
    const response = await fetch(`${url}/api/v2${path}`, {
      method,
      headers: { ...headers, ...(body !== undefined && { "content-type": "application/json" }), ...more },
      body: body === undefined ? undefined : JSON.stringify(body),
    });
    const text = await response.text();
    return { status: response.status, headers: response.headers, text, body: text && JSON.parse(text) };
  }
  /** Gives the answer's JSON. A refusal throws an error with its `code` and `status`. */
  async function call(method: string, path: string, body?: unknown) {
    const { status, body: answer } = await request(method, path, body);
    if (status < 400) return answer;
    const { code, message } = answer.error;
    throw Object.assign(new Error(`${method} ${path}: ${status} ${message}`), { code, status });
  }
  return { headers, request, call };
}

/** Runs the built `psp serve` on a free port: `await using server = await startServer()`. */
export async function startServer({ args = [], env = {}, databaseUrl, home, under }: ServerSetup = {}) {
  const dir = tempDir();
  const pspHome = home ?? env.PSP_HOME ?? dir.path;
  const { child, output, done } = startCli(["serve", "--port", "0", "--json", ...args], {
    env: { ...(databaseUrl && { PSP_DATABASE_URL: databaseUrl }), ...env, PSP_HOME: pspHome },
    under,
  });
  const stop = (signal: NodeJS.Signals = "SIGTERM") => {
    child.kill(signal);
    return done;
  };
  const dispose = async () => {
    await stop();
    dir[Symbol.dispose]();
  };
  let url: string;
  try {
    await waitFor("the server", () => output.stdout.endsWith("\n") || child.exitCode !== null, 90_000);
    url = /^\{"url":"([^"]+)"/.exec(output.stdout)?.[1] ?? "";
    if (!url) throw new Error(`The server did not start: ${output.stdout}${output.stderr}`);
  } catch (error) {
    await dispose();
    throw error;
  }
  const adminKey = env.PSP_API_KEY ?? readFileSync(join(pspHome, "admin-key"), "utf8").trim();
  const admin = { ...apiClient(url, adminKey), key: adminKey };

  return {
    url,
    port: Number(new URL(url).port),
    socketUrl: `${url.replace(/^http/, "ws")}/api/v2/ws`,
    home: pspHome,
    adminKey,
    admin,
    child,
    /** Makes a key, and a client that has it. */
    async user(user: string) {
      const { id, key }: { id: string; key: string } = await admin.call("POST", "/keys", { user });
      return { ...apiClient(url, key), key, keyId: id };
    },
    /** All that it has printed. */
    log: () => output.stdout + output.stderr,
    /** Settles, with its `status`, once it has exited. */
    stop,
    [Symbol.asyncDispose]: dispose,
  };
}

export type TestServer = Awaited<ReturnType<typeof startServer>>;
