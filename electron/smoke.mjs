// Uses an installed copy as a person would: node smoke.mjs EXECUTABLE. It needs Chrome or Chromium too.
import assert from "node:assert/strict";
import { on, once } from "node:events";
import { mkdtempSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { _electron } from "playwright-core";

const [executablePath] = process.argv.slice(2);
assert(executablePath, "Usage: npm run smoke -- EXECUTABLE");
setTimeout(() => assert.fail("The smoke test did not finish in three minutes."), 180_000).unref();

const FORM = '<title>Smoke</title><form><input name="typed" style="width: 100vw; height: 90vh"></form>';
const site = createServer((_, response) => response.setHeader("content-type", "text/html").end(FORM));
await once(site.listen(0, "127.0.0.1"), "listening");
const requests = on(site, "request");

const home = mkdtempSync(join(tmpdir(), "psp-smoke-"));
const app = await _electron.launch({
  executablePath,
  chromiumSandbox: true,
  args: ["--provider=local", `--user-data-dir=${join(home, "data")}`],
  env: { ...process.env, PSP_HOME: home },
});
const page = await app.firstWindow();
await page.getByRole("tab").waitFor({ timeout: 90_000 });
assert.equal(await page.evaluate("typeof require + typeof process + location.hash"), "undefinedundefined");

const address = page.getByRole("textbox", { name: "Address and search bar" });
await address.fill(`http://127.0.0.1:${site.address().port}/`);
await address.press("Enter");
await page.getByRole("tab", { name: "Smoke" }).waitFor();
await page.getByRole("img", { name: "Remote page" }).click();
await page.keyboard.type("hello\n");
for await (const [request] of requests) if (request.url === "/?typed=hello") break;

await app.evaluate(({ BrowserWindow }) => {
  const modifiers = [process.platform === "darwin" ? "meta" : "control"];
  BrowserWindow.getAllWindows()[0].webContents.sendInputEvent({ type: "keyDown", keyCode: "T", modifiers });
});
await page.getByRole("tab").nth(1).waitFor();

const exited = once(app.process(), "exit");
await app.close();
assert.equal((await exited)[0], 0);
site.close().closeAllConnections();
console.log("The app started, browsed, took a shortcut and quit.");
