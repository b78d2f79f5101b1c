import { realpath, stat } from "node:fs/promises";
import { extname, resolve } from "node:path";
import type { AppContext } from "../app/context.js";
import { ignoreCodes, PspError } from "../base/errors.js";
import type { RunningBrowser } from "../driver/cdp/running-browser.js";
import { listenGateway } from "../gateway/listen.js";
import { runChild } from "../system/child.js";
import { programEnv } from "../system/program-env.js";

// Loaded ahead of a JavaScript file, which then runs as any program does. If it turns out to have
// only exported a function, that is called with Playwright's view of the browser.
const CALL_DEFAULT_EXPORT = `
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
const script = process.argv[1];
process.execArgv.length = 0;
process.once("beforeExit", (status) => status || callExport().catch((error) => {
  console.error(String(error?.stack ?? error).replace(/\\n.*data:text.*/g, ""));
  process.exit(1);
}));
async function callExport() {
  const { default: exported } = await import(pathToFileURL(script));
  const logIn = exported?.default ?? exported;
  if (typeof logIn !== "function") return;
  const require = createRequire(script);
  const found = ["playwright", "playwright-core", "@playwright/test"].find((name) => {
    try { return require.resolve(name); } catch { return false; }
  });
  if (!found) {
    console.error("This script exports a function, which needs Playwright: run npm install playwright-core beside it.");
    process.exit(1);
  }
  const browser = await require(found).chromium.connectOverCDP(process.env.PSP_CDP_URL);
  const [context] = browser.contexts();
  const page = context.pages()[0] ?? (await context.newPage());
  try {
    await logIn({ page, context, url: process.env.PSP_LOGIN_URL });
  } finally {
    // Over CDP this only disconnects, and removes Playwright's temporary folder.
    await browser.close();
  }
  process.exit();
}`;

/** The script's absolute path. */
export async function findScript(path: string): Promise<string> {
  const found = await stat(path).catch(ignoreCodes("ENOENT", "ENOTDIR", "EACCES"));
  if (found?.isFile()) return resolve(path);
  throw new PspError(
    "file_not_found",
    `There is no login script at ${resolve(path)}.`,
    "Give its path with `psp login NAME --script FILE`, or log in by hand with --no-script.",
  );
}

/** Runs the user's program against the browser. Its output goes to standard error. */
export async function runScript(
  script: string,
  { browser, url, signal }: { browser: RunningBrowser; url: string; signal: AbortSignal },
  { settings }: AppContext,
): Promise<void> {
  const [command = script, ...args] = commandFor(await realpath(script), settings.platform);
  const gateway = await listenGateway({ browser });
  const env = {
    ...programEnv(settings.env),
    PSP_CDP_URL: gateway.cdpUrl,
    PSP_DEBUGGER_ADDRESS: gateway.debuggerAddress,
    PSP_LOGIN_URL: url,
  };
  const status = await runChild(command, args, { env, signal, stdio: ["ignore", 2, 2] }).finally(
    gateway.close,
  );
  if (status === 0) return;
  throw new PspError(
    "login_failed",
    `The login script ${script} exited with status ${status}, so nothing was saved.`,
    "Watch it work with `psp login NAME --headed`.",
  );
}

function commandFor(script: string, platform: NodeJS.Platform): string[] {
  const extension = extname(script).toLowerCase();
  if (extension === ".py") return [platform === "win32" ? "python" : "python3", script];
  if (![".js", ".mjs", ".cjs"].includes(extension)) return [script];
  return [
    process.execPath,
    "--import",
    `data:text/javascript,${encodeURIComponent(CALL_DEFAULT_EXPORT)}`,
    script,
  ];
}
