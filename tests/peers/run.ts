// Runs one scenario under the newer Node: run.ts TOOL NAME [ARG]...
import assert from "node:assert/strict";
import { startLoginSite } from "../support/logins/index.js";

const [tool, name, ...args] = process.argv.slice(2);
const scenario = (await import(`./${tool}.js`))[name];
assert.equal(typeof scenario, "function", `${tool} has no scenario called ${name}`);
{
  await using site = await startLoginSite();
  await scenario(site, ...args);
}
// The process now has to end by itself, which shows that PSP has left no socket or timer behind.
console.log("passed");
