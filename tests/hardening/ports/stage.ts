import { randomBytes } from "node:crypto";
import { createServer, type ServerResponse } from "node:http";
import { onTestFinished } from "vitest";
import { probeSchema } from "../../../src/contract/setup.js";
import { saveNamed } from "../../../src/named/save.js";
import { readSettings } from "../../../src/system/settings.js";
import { listen, startProxy } from "../../login/site.js";
import { startCli, testEnv } from "../../support/cli.js";
import { cookie, sessionOf } from "../../support/sessions.js";
import { tempDir } from "../../support/temp.js";
import { waitFor } from "../../support/wait.js";

const PROXY = { user: "ada", password: "proxy-password" };

/** A site behind a proxy that wants a password, and a store. It is all removed when the test ends. */
export async function startStage() {
  const dir = tempDir();
  const requests: { path: string; secret?: string; viaProxy: boolean }[] = [];
  const held: ServerResponse[] = [];
  const secrets = new Set<string>();
  const site = await listen(
    createServer(({ url, headers }, response) => {
      const secret = /sid=(\w+)/.exec(headers.cookie ?? "")?.[1];
      requests.push({ path: url!, secret, viaProxy: "via" in headers });
      // A page that never loads keeps a short command's browser open.
      if (url === "/endless") return void held.push(response);
      const status = url === "/me" && !secrets.has(secret!) ? 401 : 200;
      response.writeHead(status, { "content-type": "text/html" }).end("<h1>Site</h1>");
    }),
  );
  const proxy = await startProxy(site.port, `${PROXY.user}:${PROXY.password}`);
  onTestFinished(async () => {
    await Promise.all([site.close(), proxy.close()]);
    dir[Symbol.dispose]();
  });

  const url = `http://127.0.0.1:${site.port}`;
  const env = { HOME: dir.path, PSP_HOME: dir.file("psp"), PSP_PROXY_PASSWORD: PROXY.password };
  return {
    dir,
    env,
    url,
    sitePort: site.port,
    requests,
    proxyFlag: `--proxy=http://${PROXY.user}@127.0.0.1:${proxy.port}`,
    visited: (path: string) =>
      waitFor(`a request for ${path}`, () => requests.find((request) => request.path === path), 90_000),

    /** Stores a login that goes through the proxy, and gives its cookie's value. */
    async store(name: string, { proxied = true, moreEnv = {} } = {}) {
      const secret = randomBytes(12).toString("hex");
      secrets.add(secret);
      const session = sessionOf({
        cookies: [cookie({ value: secret, domain: "127.0.0.1", httpOnly: true })],
      });
      const proxyUrl = `http://${PROXY.user}:${PROXY.password}@127.0.0.1:${proxy.port}`;
      const setup = {
        probes: [{ ...probeSchema.parse({ url: `${url}/me` }), trusted: true }],
        ...(proxied && { proxy: { url: proxyUrl, trusted: true } }),
      };
      await saveNamed(name, session, { setup }, { settings: readSettings(testEnv({ ...env, ...moreEnv })) });
      return secret;
    },

    /** Starts a command that runs until the test ends. */
    start(args: string[], moreEnv = {}) {
      const { child, output, done } = startCli(args, { env: { ...env, ...moreEnv } });
      onTestFinished(async () => {
        for (const response of held) response.end();
        child.kill();
        await done;
      });
      /** The first line of JSON that it prints. */
      async function ready() {
        const line = () => /^\{.*\}$/m.exec(output.stdout + output.stderr)?.[0];
        await waitFor(`psp ${args[0]}`, () => line() || child.exitCode !== null, 90_000);
        if (child.exitCode !== null) throw new Error((await done).all);
        return JSON.parse(line()!);
      }
      return { pid: child.pid!, ready };
    },
  };
}

export type Stage = Awaited<ReturnType<typeof startStage>>;
