import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { isRunning } from "../../src/browsers/profile-files.js";
import { startCli } from "../support/cli.js";
import { tempDir } from "../support/temp.js";
import { waitFor } from "../support/wait.js";
import { startXvfb } from "../support/xvfb.js";
import { HOST_ADDRESS, startNetwork } from "./network.js";
import { browserPid, startBridge, startProgram } from "./support.js";

const dir = tempDir();
const result = dir.file("conversations.json");
let network: Awaited<ReturnType<typeof startNetwork>>;
let screen: Awaited<ReturnType<typeof startXvfb>>;
let site: ReturnType<typeof startProgram>;
let siteUrl: string;

const onHost = () => ({ under: network.host, env: { PSP_HOME: dir.file("home"), DISPLAY: screen.display } });
const connector = (env: Record<string, string>) =>
  startProgram([...network.container, process.execPath, dir.file("connector.mjs"), result], {
    ...env,
    ...{ CHATGPT_URL: siteUrl, container: "test", DISPLAY: undefined, PSP_HOME: dir.file("container-home") },
  });
const xdotool = (...args: string[]) =>
  execFileSync("xdotool", args, {
    env: { ...process.env, DISPLAY: screen.display },
    encoding: "utf8",
  }).trim();

beforeAll(async () => {
  // The example as it is, with this run's build installed beside it.
  const core = dir.file("node_modules/@psp/core");
  mkdirSync(core, { recursive: true });
  symlinkSync(join(process.env.TEST_BUILD!, "lib"), join(core, "lib"));
  writeFileSync(join(core, "package.json"), '{"type":"module","exports":"./lib/index.js"}');
  copyFileSync("examples/chatgpt/connector.mjs", dir.file("connector.mjs"));
  [network, screen] = await Promise.all([startNetwork(dir.file("hosts")), startXvfb()]);
  site = startProgram([...network.host, process.execPath, "examples/chatgpt/stand-in.mjs", "0"]);
  [, siteUrl] = await site.printed(/CHATGPT_URL=(\S+)/);
});

afterAll(async () => {
  await Promise.all([site?.[Symbol.asyncDispose](), screen?.close(), network?.close()]);
  dir[Symbol.dispose]();
});

test("a bridge on loopback warns, prints what to paste, and cannot be reached from the container", async () => {
  const bridge = startCli(["bridge", "--profile", "chatgpt"], onHost());
  try {
    await waitFor(
      "the banner",
      () => bridge.output.stdout.includes("Ctrl-C") || bridge.child.exitCode,
      90_000,
    );
    const { stdout, stderr } = bridge.output;
    expect(stderr).toContain(`Add --bind-host docker to listen on ${HOST_ADDRESS}.`);
    expect(stdout).toContain('extra_hosts: ["host.docker.internal:host-gateway"]');
    const pasted = Object.fromEntries(
      [...stdout.matchAll(/^ +(PSP_\w+)=(\S+)$/gm)].map((line) => line.slice(1)),
    );
    expect(pasted.PSP_HOST_BROWSER_BRIDGE_URL).toBe("ws://host.docker.internal:7670");

    network.startContainer();
    const { status, text } = await connector(pasted).done;
    expect(text).toContain(
      "No bridge answered at host.docker.internal:7670: nothing is listening there. [host_browser_bridge_unavailable]",
    );
    expect(text).toContain("--bind-host docker");
    expect(status).toBe(1);

    const pid = browserPid(dir.file("home/profiles/chatgpt"));
    bridge.child.kill("SIGINT");
    expect((await bridge.done).status).toBe(0);
    expect(isRunning(pid)).toBe(false);
  } finally {
    bridge.child.kill();
  }
});

test("with no bridge set up, the container opens no window that nobody would see", async () => {
  const { status, text } = await connector({}).done;
  expect(text).toMatch(/inside a container.*\[host_browser_bridge_unavailable\]\nFix: .*\n +psp bridge/);
  expect(status).toBe(1);
});

test("a person types the code into the host's window, the connector finishes, and later runs need no code", async () => {
  const args = ["--profile", "chatgpt", "--bind-host", "docker"];
  await using bridge = await startBridge(args, onHost());
  expect(new URL(bridge.url).hostname).toBe(HOST_ADDRESS);
  await using first = connector(bridge.env);
  await first.printed(/kind=host_browser_required Log in to ChatGPT/);
  await bridge.logged("kind=host_browser_required Log in to ChatGPT");
  const [, code] = await site.printed(/Your code is (\d+)/);

  const window = await waitFor("the window", () =>
    xdotool("search", "--onlyvisible", "--name", "Enter your code"),
  );
  // With no window manager, keys go to the window under the pointer, which must be the one in front.
  xdotool("mousemove", "--window", window, "600", "600");
  await waitFor("the window to be in front", () => xdotool("getmouselocation").endsWith(`window:${window}`));
  xdotool("windowfocus", "--sync", window);
  // A page has its title before it is drawn, and drops keys until then. A person would type again.
  await waitFor("the site to take the code", async () => {
    xdotool("key", "ctrl+a");
    xdotool("type", `${code}\n`);
    return waitFor("the login", () => site.output.text.includes("Logged in"), 8000);
  });
  expect(await first.done).toMatchObject({
    status: 0,
    text: expect.stringContaining("Saved 60 conversations"),
  });
  expect(JSON.parse(readFileSync(result, "utf8")).at(-1).title).toBe("Sample conversation 60");

  const saved = { status: 0, text: `Saved 60 conversations to ${result}.\n` };
  expect(await connector(bridge.env).done).toEqual(saved);
  const { status, stderr } = await bridge.stop("SIGTERM");
  expect(status).toBe(0);
  expect(stderr).toMatch(/172\.17\.0\.2 connected\n.*172\.17\.0\.2 disconnected/s);
  expect(stderr).not.toContain(bridge.token);

  // The login and the container's settings both outlast the bridge.
  await using _again = await startBridge([...args, "--port", new URL(bridge.url).port], onHost());
  expect(await connector(bridge.env).done).toEqual(saved);
  expect(site.output.text.match(/Your code is|Logged in/g)).toEqual(["Your code is", "Logged in"]);
});
