import { afterAll, expect, test } from "vitest";
import { isRunning } from "../../src/browsers/profile-files.js";
import { chromiumProfilesAt } from "../../src/browsers/profiles/discover-chromium.js";
import { startBrowser } from "../support/browser.js";
import { runCli } from "../support/cli.js";
import { tempDir } from "../support/temp.js";
import { waitFor } from "../support/wait.js";
import { acquire, startBridge } from "./support.js";

const dir = tempDir();
afterAll(() => dir[Symbol.dispose]());
const env = { HOME: dir.path, PSP_HOME: dir.file("home"), DISPLAY: undefined, WAYLAND_DISPLAY: undefined };

test.each([
  [[], {}, 2, /needs a profile.*\[bad_usage\]/],
  [["--profile", "work"], {}, 1, /needs a display.*\[no_display\]/],
  // A display that is named and cannot be opened, as in a shell with no XAUTHORITY.
  [
    ["--profile", "work"],
    { DISPLAY: dir.file("absent:0") },
    1,
    /could not open.*\[no_display\]\nFix: .*XAUTHORITY/,
  ],
  [["--session", "absent"], {}, 2, /\[session_not_found\]/],
])("psp bridge %j with %j says what is wrong", async (args, more, exit, reason) => {
  const { status, stderr } = await runCli(["bridge", "--port", "0", ...args], { env: { ...env, ...more } });
  expect(stderr).toMatch(reason);
  expect(status).toBe(exit);
});

test("the everyday browser takes the agreement of both sides, warns on each run, and stays open", async () => {
  await using everyday = await startBrowser({ userDataDir: dir.file("everyday") });
  // A new browser opens its debugging port before it has made its profile.
  await waitFor("the profile", () => chromiumProfilesAt("chromium", dir.file("everyday/Default")).length > 0);
  const args = ["--daily-chrome", "--profile", dir.file("everyday/Default")];
  await using bridge = await startBridge(args, { env });
  await bridge.logged("Warning: This is your everyday browser");
  const code = "host_browser_bridge_unavailable";
  await expect(
    acquire({ ...bridge.nearEnv, PSP_HOST_BROWSER_BRIDGE_DAILY_CHROME: "" }),
  ).rejects.toMatchObject({
    code,
    fix: expect.stringContaining("DAILY_CHROME=1"),
  });
  // A browser's own port is no bridge, whatever the job has agreed to.
  await expect(
    acquire({ ...bridge.nearEnv, PSP_HOST_BROWSER_BRIDGE_URL: everyday.wsUrl }),
  ).rejects.toMatchObject({
    code,
    message: expect.stringContaining("is not PSP's bridge"),
  });

  const notices: string[] = [];
  for (let run = 0; run < 2; run++) {
    await using job = await acquire(bridge.nearEnv, { onNotice: (notice) => notices.push(notice) });
    expect(await (await job.context()).pages()[0].evaluate("6 * 7")).toBe(42);
  }
  expect(notices).toEqual(Array(2).fill(expect.stringContaining("everyday browser")));
  expect((await bridge.stop()).status).toBe(0);
  expect(isRunning(everyday.pid)).toBe(true);
});
