import { resolve } from "node:path";
import { expect, test } from "vitest";
import { PEER_NODE } from "../adapters/programs.js";
import { startWorld } from "./support.js";

test.each(["puppeteer", "stagehand", "selenium"])("%s is logged in under psp run", async (tool) => {
  using world = await startWorld();
  await world.store("ada");
  const job = [PEER_NODE, resolve("tests/peers/job.mjs"), tool, `${world.site.url}/me`];
  const { status, stdout, all } = await world.psp(["run", "ada", "--", ...job]);
  expect(status, all).toBe(0);
  expect(stdout).toContain('"user":"ada"');
});
