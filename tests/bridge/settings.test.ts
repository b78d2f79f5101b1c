import { readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { PassThrough } from "node:stream";
import { afterAll, describe, expect, test } from "vitest";
import { chooseBinding } from "../../src/bridge/bind.js";
import { readConfig } from "../../src/bridge/config.js";
import { openLog } from "../../src/bridge/log.js";
import { listen } from "../../src/http/listen.js";
import { readBridgeSettings } from "../../src/providers/bridge-settings.js";
import { profileFolder } from "../../src/providers/profile-folder.js";
import { announceAtTerminal } from "../../src/runs/terminal.js";
import { readSettings } from "../../src/system/settings.js";
import { tempDir } from "../support/temp.js";
import { waitFor } from "../support/wait.js";
import { acquire } from "./support.js";

const dir = tempDir();
afterAll(() => dir[Symbol.dispose]());
const settings = (env = {}, platform: NodeJS.Platform = "darwin") =>
  readSettings({ HOME: dir.path, USERPROFILE: dir.path, ...env }, platform);
const [URL_NAME, TOKEN_NAME] = ["PSP_HOST_BROWSER_BRIDGE_URL", "PSP_HOST_BROWSER_BRIDGE_TOKEN"];

describe("a job's settings", () => {
  test("empty ones mean no bridge, and PDPP's names count unless PSP's are set", () => {
    expect(readBridgeSettings({ [URL_NAME]: "", [TOKEN_NAME]: " " })).toBeUndefined();
    const inherited = {
      PDPP_HOST_BROWSER_BRIDGE_URL: "ws://a.test:1",
      PDPP_HOST_BROWSER_BRIDGE_TOKEN: "old",
    };
    expect(readBridgeSettings({ ...inherited, [TOKEN_NAME]: "new" })).toEqual({
      url: new URL("ws://a.test:1"),
      token: "new",
      dailyChrome: false,
    });
    expect(readBridgeSettings({ [URL_NAME]: "http://a.test/?token=t" })).toMatchObject({
      url: new URL("ws://a.test/"),
      token: "t",
    });
  });

  test.each([
    [{ [URL_NAME]: "ws://127.0.0.1:1" }, "TOKEN is not set"],
    [{ [TOKEN_NAME]: "hidden" }, "URL is not set"],
    [{ PDPP_HOST_BROWSER_BRIDGE_DAILY_CHROME: "1" }, "URL is not set"],
    [{ [URL_NAME]: "localhost:1?token=hidden" }, "is not a ws:// URL"],
    [{ [URL_NAME]: "ws://127.0.0.1:1", [TOKEN_NAME]: "hidden\nx" }, "holds a character"],
  ])("%j fails closed", async (env, reason) => {
    const error = await acquire(env).catch((thrown) => thrown);
    expect(error.code).toBe("host_browser_bridge_unavailable");
    expect(error.message).toContain(reason);
    expect(error.fix).toContain("psp bridge --profile");
    expect(error.message + error.fix).not.toContain("hidden");
  });

  test("so does an address where something else answers, or nothing", async () => {
    const server = createServer((_, response) => response.writeHead(404).end());
    const env = { [URL_NAME]: `ws://127.0.0.1:${await listen(server, "127.0.0.1", 0)}`, [TOKEN_NAME]: "any" };
    const code = "host_browser_bridge_unavailable";
    await expect(acquire(env)).rejects.toMatchObject({ code, message: expect.stringContaining("HTTP 404") });
    await new Promise((closed) => server.close(closed));
    await expect(acquire(env)).rejects.toMatchObject({
      code,
      message: expect.stringContaining("nothing is listening"),
    });
  });

  test("with no bridge it gets a local browser, in which nobody can be asked for anything", async () => {
    const notices: string[] = [];
    // A listener that throws must not cost the job its hold on the browser.
    const onEvent = () => expect.unreachable();
    await using job = await acquire({}, { onEvent, onNotice: (notice) => notices.push(notice) });
    expect(notices.at(-1)).toContain('onEvent threw an error on "browser_acquired"');
    const [page] = (await job.context()).pages();
    expect([job.source, await page.evaluate("6 * 7")]).toEqual(["local", 42]);
    await expect(job.requestInteraction({ message: "Type the code." })).rejects.toMatchObject({
      code: "host_browser_bridge_unavailable",
      message: expect.stringContaining("no window"),
    });
    await expect(job.requestInteraction({ message: " " })).rejects.toMatchObject({ code: "bad_usage" });
  });
});

describe("the bridge's settings", () => {
  test("it listens on loopback unless told otherwise, which needs a warning only on Linux", () => {
    for (const platform of ["darwin", "win32"] as const)
      for (const bindHost of [undefined, "docker"])
        expect(chooseBinding({ bindHost }, settings({}, platform))).toMatchObject({
          address: "127.0.0.1",
          warning: undefined,
        });
    expect(chooseBinding({}, settings({}, "linux")).warning).toContain("--bind-host docker");
    expect(chooseBinding({ bindHost: "192.0.2.7" }, settings())).toMatchObject({
      containerName: "192.0.2.7",
      warning: expect.stringContaining("nothing is encrypted"),
    });
  });

  test.each(["0.0.0.0", "::", "[::]", "0:0:0:0:0:0:0:0", "::ffff:0.0.0.0"])(
    "%s needs --allow-public-bind",
    (bindHost) => {
      expect(() => chooseBinding({ bindHost }, settings())).toThrow(/every network/);
      expect(chooseBinding({ bindHost, allowPublicBind: true }, settings()).warning).toContain("Everyone");
    },
  );

  test.each([
    [{ bindHost: "0" }, {}, /not an IP address/],
    [{ bindHost: "" }, {}, /not an IP address/],
    [{ allowHosts: ["*"] }, {}, /not a host name/],
    [{ token: "short" }, {}, /at least 16/],
    [{}, { PSP_HOST_BRIDGE_PORT: "70000" }, /not a port/],
    [{}, { PDPP_HOST_BRIDGE_BIND_HOST: "0.0.0.0" }, /every network/],
  ])("%j with %j is refused", async (flags, env, reason) => {
    await expect(readConfig({ profile: "work", ...flags }, settings(env))).rejects.toThrow(reason);
  });

  test("a flag wins over its variable", async () => {
    const token = "sixteen-or-more-characters";
    const env = { PDPP_HOST_BRIDGE_PORT: "1", PDPP_HOST_BRIDGE_TOKEN: token };
    expect(await readConfig({ profile: "work" }, settings(env))).toMatchObject({ port: 1, token });
    expect(await readConfig({ profile: "work", port: 2 }, settings(env))).toMatchObject({ port: 2 });
  });

  test("each profile keeps a token of its own, which is never the server's key", async () => {
    const tokenOf = async (profile: string) =>
      (await readConfig({ profile }, settings({ PSP_API_KEY: "key" }))).token;
    const [first, again, other] = [await tokenOf("a"), await tokenOf("a"), await tokenOf("b")];
    expect(again).toBe(first);
    expect(new Set([first, other, "key"]).size).toBe(3);
  });

  test("a profile is a name under PSP_HOME, or under the root that is set", () => {
    expect(profileFolder("work", settings())).toBe(dir.file(".psp/profiles/work"));
    expect(profileFolder("work", settings({ PDPP_HOST_BRIDGE_PROFILE_ROOT: "~/p" }))).toBe(
      dir.file("p/work"),
    );
    for (const name of ["", "..", "../work", "a/b"])
      expect(() => profileFolder(name, settings())).toThrow(/cannot be/);
  });

  test("a flood of refusals does not fill the log", () => {
    const log = openLog(() => {}, dir.file("log"));
    for (let count = 0; count < 1000; count++)
      log.event({ type: "refused", peer: "127.0.0.1", reason: "No." });
    expect(readFileSync(dir.file("log"), "utf8")).toMatch(/Further refusals.*\n$/);
    expect(statSync(dir.file("log")).size).toBeLessThan(2000);
  });
});

test("Enter at a terminal confirms the interaction that has waited longest", async () => {
  const input = Object.assign(new PassThrough(), { isTTY: true });
  const announce = announceAtTerminal(() => {}, input as never);
  const confirmed: string[] = [];
  for (const id of ["first", "second"]) {
    const over = new AbortController();
    announce({ id, message: id, timeoutMs: 1 }, () => confirmed.push(id) && over.abort(), over.signal);
  }
  await waitFor("both", () => input.write("\n") && confirmed.length === 2);
  expect(confirmed).toEqual(["first", "second"]);
});
