import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, test } from "vitest";
import { CLI_PATH, testEnv } from "../support/cli.js";
import { useLightBrowsers } from "../support/light-browser.js";
import { processesOf } from "../support/processes.js";
import { waitFor } from "../support/wait.js";
import { type McpWorld, startMcpWorld } from "./support.js";

useLightBrowsers();

async function expectNothingLeft(world: McpWorld, server: number) {
  await waitFor("the server to end", () => !processesOf(CLI_PATH).includes(String(server)), 60_000);
  await waitFor("the browser to end", () => processesOf(world.tmp).length === 0);
  expect(await world.holder("work")).toBeUndefined();
  // Every request spent a cookie, so this holds only if the last one was saved.
  expect(await world.whoIs("work")).toBe("ada");
}

test("killing the client leaves no browser and no lease, and the login is written back", async () => {
  await using world = await startMcpWorld({ rotate: true });
  await world.store("work", "ada");
  const client = spawn(process.execPath, ["tests/mcp/client.mjs", CLI_PATH, `${world.site.url}/page`], {
    env: testEnv(world.env),
    stdio: ["ignore", "pipe", "inherit"],
  });
  const [server] = await once(client.stdout, "data", { signal: AbortSignal.timeout(90_000) }).finally(() => {
    expect.soft(processesOf(world.tmp)).not.toEqual([]);
    client.kill("SIGKILL");
  });
  expect(world.site.served).toContainEqual({ user: "ada", path: "/page" });
  await expectNothingLeft(world, Number(String(server)));
  expect((await world.history("work")).revisions.map(({ reason }) => reason)).toContain("agent");
  expect(world.leftovers()).toEqual([]);
});

test.each(["SIGTERM", "SIGKILL"] as const)("nor does a %s to the server", async (signal) => {
  await using world = await startMcpWorld({ rotate: true });
  await world.store("work", "ada");
  const agent = await world.agent();
  await agent.call("session_load", { name: "work" });
  await agent.browse("navigate", { url: world.site.url });
  expect(await world.holder("work")).toBeDefined();
  // After a page that is slow to read, the save follows the reply.
  if (signal === "SIGKILL")
    await waitFor(
      "the save after the step",
      async () => (await world.stored("work")).session.cookies[0].value === world.site.logins[0].token,
      15_000,
    );
  process.kill(agent.pid, signal);
  await expectNothingLeft(world, agent.pid);
  if (signal === "SIGTERM")
    expect(world.heard.join()).toContain("the server was stopped. Its state was saved.");
});
