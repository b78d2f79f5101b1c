import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { withDatabase } from "../../src/browsers/profiles/sqlite.js";
import { startBrowser } from "../support/browser.js";
import { tempDir } from "../support/temp.js";
import { waitFor } from "../support/wait.js";
import { copiesIn, SECRET, startCapture, startCookieSite, writeTree } from "./support.js";

const home = tempDir();
const daemons: ChildProcess[] = [];
const desktop = {
  HOME: home.path,
  XDG_DATA_HOME: home.file("data"),
  XDG_RUNTIME_DIR: home.path,
  XDG_CURRENT_DESKTOP: "GNOME",
  DBUS_SESSION_BUS_ADDRESS: `unix:path=${home.file("bus")}`,
};
const env = { ...process.env, ...desktop };
const LOCK = [
  "--session",
  "--print-reply",
  "--dest=org.freedesktop.secrets",
  "/org/freedesktop/secrets",
  "org.freedesktop.Secret.Service.Lock",
  "array:objpath:/org/freedesktop/secrets/collection/login",
];
let keyring: ChildProcess;

beforeAll(async () => {
  // A bus that starts no service by itself, so that every process here is the test's own.
  writeTree(home.path, {
    "bus.conf": `<busconfig><type>session</type><listen>${desktop.DBUS_SESSION_BUS_ADDRESS}</listen>
      <policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`,
  });
  const bus = spawn("dbus-daemon", ["--config-file", home.file("bus.conf"), "--print-address"], { env });
  daemons.push(bus);
  await once(bus.stdout, "data");
  keyring = spawn("gnome-keyring-daemon", ["--foreground", "--unlock", "--components=secrets"], { env });
  daemons.push(keyring);
  keyring.stdin?.end("keyring password");
  const store = () =>
    spawnSync("secret-tool", ["store", "--label=probe", "probe", "1"], { env, input: "1", timeout: 5000 });
  await waitFor("the keyring", () => store().status === 0);

  await using site = await startCookieSite();
  await using browser = await startBrowser({
    userDataDir: home.file("browser"),
    passwordStore: "system",
    env: desktop,
  });
  await browser.person.open(`${site.origin("app.localhost")}/login`);
});
afterAll(async () => {
  await Promise.all(daemons.map((daemon) => daemon.kill("SIGKILL") && once(daemon, "exit")));
  home[Symbol.dispose]();
});

test("cookies encrypted through the keyring are captured, even outside the desktop session", async () => {
  const schemes = await withDatabase(home.file("browser/Default/Cookies"), (query) =>
    query("SELECT CAST(substr(encrypted_value, 1, 3) AS TEXT) AS scheme FROM cookies"),
  );
  expect(schemes).toEqual([{ scheme: "v11" }]);
  using scratch = tempDir();
  const run = startCapture(home.file("browser"), scratch.path, [], {
    ...desktop,
    XDG_CURRENT_DESKTOP: undefined,
  });
  const { status, all } = await run.done;
  expect(status, all).toBe(0);
  expect(run.session().cookies).toMatchObject([{ name: "sid", value: SECRET }]);
});

test.each([
  ["is locked", "lock", /could not decrypt 1 cookie/],
  ["never answers, as at an unseen prompt", "SIGSTOP", /did not give .* the key/],
  ["is not there", "SIGKILL", /could not decrypt 1 cookie \(of app\.localhost\)/],
] as const)("nothing is saved when the keyring %s", async (_, action, message) => {
  if (action === "lock") expect(spawnSync("dbus-send", LOCK, { env }).status).toBe(0);
  else keyring.kill(action);
  if (action === "SIGKILL") await once(keyring, "exit");
  using scratch = tempDir();
  const run = startCapture(home.file("browser"), scratch.path, [], desktop);
  const { status, json } = await run.done;
  expect(status).toBe(1);
  expect(json().error).toMatchObject({
    code: "cookies_undecryptable",
    message: expect.stringMatching(message),
    fix: expect.stringMatching(/Unlock your keyring.*consent mode.*psp login/),
  });
  expect(existsSync(run.file)).toBe(false);
  expect(copiesIn(scratch.path)).toEqual([]);
});
