import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { PEER_MODULES, PEER_NODE, run } from "../adapters/programs.js";
import { CLI_PATH, testEnv } from "../support/cli.js";
import { useLightBrowsers } from "../support/light-browser.js";
import { type McpWorld, startMcpWorld } from "./support.js";

useLightBrowsers();

const INSPECTOR = join(PEER_MODULES, "@modelcontextprotocol/inspector-cli/build");
const CONFORMANCE = join(PEER_MODULES, "@modelcontextprotocol/conformance/dist/index.js");

let world: McpWorld;
let url: string;
beforeAll(async () => {
  world = await startMcpWorld();
  await world.store("work", "ada");
  ({ url } = await world.httpServer([], { PSP_API_KEY: "the-key" }));
});
afterAll(() => world[Symbol.asyncDispose]());

test("the Inspector's CLI lists and calls the tools, over stdio and HTTP", async () => {
  const inspect = async (...args: string[]) =>
    // It looks for its package.json from the working folder.
    JSON.parse(
      await run(PEER_NODE, [join(INSPECTOR, "index.js"), ...args], {
        cwd: INSPECTOR,
        env: testEnv(world.env),
      }),
    );
  const { tools } = await inspect(process.execPath, CLI_PATH, "mcp", "--method", "tools/list");
  expect(tools.map(({ name }) => name)).toEqual(
    expect.arrayContaining(["psp_list_sessions", "browser_click"]),
  );
  const call = ["--method", "tools/call", "--tool-name", "session_check", "--tool-arg", "name=work"];
  const { structuredContent } = await inspect(url, ...call, "--header", "Authorization: Bearer the-key");
  expect(structuredContent).toMatchObject({ status: "authenticated", services: [{ identity: "ada" }] });
});

describe("the conformance suite's generic scenarios", () => {
  // The suite cannot send a token. All else, Host and Origin too, passes through unchanged.
  const proxy = createServer((incoming, response) => {
    const headers = { ...incoming.headers, authorization: "Bearer the-key" };
    const onward = request(url, { method: incoming.method, headers, agent: false }, (reply) => {
      response.writeHead(reply.statusCode!, reply.headers).flushHeaders();
      reply.pipe(response);
    });
    incoming.pipe(onward.on("error", () => response.destroy()));
    response.on("close", () => onward.destroy());
  });
  beforeAll(() => once(proxy.listen(0, "127.0.0.1"), "listening"));
  afterAll(() => proxy.close().closeAllConnections());

  test.each([
    "server-initialize",
    "ping",
    "tools-list",
    "resources-list",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
  ])("%s", async (scenario) => {
    const target = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}/mcp`;
    const args = [CONFORMANCE, "server", "--url", target, "--scenario", scenario];
    expect(await run(PEER_NODE, args, { cwd: world.dir.path })).toMatch(
      /Passed: ([1-9])\/\1, 0 failed, 0 warnings/,
    );
  });
});
