import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { startCli } from "../support/cli.js";
import { tempDir } from "../support/temp.js";
import { startBrowserbase } from "./stand-ins.js";

test("Ctrl-C in the middle of a capture releases the Browserbase session", async () => {
  await using service = await startBrowserbase();
  using dir = tempDir();
  const target = ["--provider", "browserbase", "--id", service.contextId];
  const { child, done } = startCli(["capture", ...target, "--output", dir.file("out.json")], {
    env: service.env,
  });
  // The request is held back, so that only the signal can end the command.
  service.relay.onMessage = (text) => !text.includes("Storage.getCookies") || !child.kill("SIGINT");

  expect((await done).status).toBe(130);
  expect([...service.sessions.values()]).toMatchObject([{ released: true }]);
  expect(existsSync(dir.file("out.json"))).toBe(false);
});
