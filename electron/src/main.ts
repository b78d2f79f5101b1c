import { app, dialog } from "electron";
import { startDesktop } from "../../src/desktop/index.js";
import { problemOf } from "../../src/desktop/window-state.js";
import { readSettings } from "../../src/system/settings.js";
import { readFlags } from "./flags.js";
import { electronShell } from "./shell.js";

function report(error: unknown): void {
  const { message, fix } = problemOf(error);
  dialog.showErrorBox(message, fix);
}

/** Resolves with the exit status, once the last window's session is saved and released. */
async function run(): Promise<number> {
  const flags = readFlags(process.argv.slice(1));
  // Two instances would overwrite each other's bookmarks, so the first opens a window for the second.
  if (!app.requestSingleInstanceLock({ session: flags.session })) return 0;
  app.enableSandbox();
  // Without a listener, Electron would quit before the controller has finished.
  app.on("window-all-closed", () => {});
  await app.whenReady();

  const folders = { dataDir: app.getPath("userData"), downloadsDir: app.getPath("downloads") };
  // A login script is run with this program in the place of Node.
  const settings = readSettings({ ...process.env, ELECTRON_RUN_AS_NODE: "1" });
  const desktop = await startDesktop(
    { ...flags, ...folders, shell: electronShell() },
    { settings, say: console.error },
  );
  if (desktop.automationUrl) console.error(`Automation server: ${desktop.automationUrl}`);
  app.on("second-instance", (_event, _args, _folder, data) => {
    desktop.openWindow((data as { session?: string }).session).catch(report);
  });
  app.on("before-quit", (event) => {
    event.preventDefault();
    void desktop.quit();
  });
  const failures = await desktop.closed;
  failures.forEach(report);
  return failures.length > 0 ? 1 : 0;
}

// Not awaited, since Electron becomes ready only after this module has finished.
run().then(
  (status) => app.exit(status),
  (error: unknown) => {
    report(error);
    app.exit(1);
  },
);
