import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { WebSocketServer } from "ws";
import { connectCdp } from "../src/driver/cdp/connect.js";
import { ignoreGone } from "../src/driver/cdp/session.js";
import { JPEG_QUALITY } from "../src/viewer/screen.js";
import { listen } from "../tests/login/site.js";
import { startBrowser } from "../tests/support/browser.js";
import { tempDir } from "../tests/support/temp.js";
import { waitFor } from "../tests/support/wait.js";
import { inTurn, median, printHeading, printRow, settle } from "./measure.js";
import { CLI } from "./processes.js";
import { BARE_VIEWER, PROBE, SCENE } from "./view-pages.js";

const SIZE = { width: 1280, height: 720 };
const TARGET = { milliseconds: 100, framesASecond: 30 };
const FLAT = { unit: "MB", atMost: 1.2 };
const SAMPLES = 50;
const RUN_MS = 600_000;

export interface ViewOptions {
  rounds?: number;
  /** For each round. */
  clicks?: number;
  seconds?: number;
  /** How long memory is watched. */
  minutes?: number;
}

/**
 * The live view of `psp login --remote` beside a bare screencast, which forwards frames and clicks
 * and does nothing else. The same Chromium paints both, and is timed in the same way.
 */
export async function benchView(options: ViewOptions = {}): Promise<void> {
  const { rounds = 3, clicks = 50, seconds = 5, minutes = 10 } = options;
  await using site = await listen(htmlServer(SCENE));
  await using local = await startBrowser();
  await using bare = await startBare(`http://127.0.0.1:${site.port}/`);
  await using psp = await startPsp(`http://127.0.0.1:${site.port}/`, minutes);

  const pages = {
    bare: await openViewer(local.wsUrl, bare.url),
    psp: await openViewer(local.wsUrl, psp.url),
  };
  const measure = async (page: Viewer) => {
    await settle();
    const times = [];
    for (let count = 0; count < clicks; count++) times.push(await page.click("left"));
    const rates = [];
    for (const button of ["right", "middle"] as const) {
      await page.click(button);
      rates.push(await page.run(`probe.rate(${seconds})`));
      await page.click(button);
    }
    return { times, rates };
  };
  const results = await inTurn(rounds, { bare: () => measure(pages.bare), psp: () => measure(pages.psp) });
  const [theirs, ours] = [results.bare, results.psp].map((all) => {
    const times = all.flatMap(({ times }) => times).sort((a, b) => a - b);
    const p95 = times[Math.ceil(times.length * 0.95) - 1];
    const [box, page] = [0, 1].map((index) => median(all.map(({ rates }) => rates[index])));
    return { p50: median(times), p95, box, page };
  });
  printHeading("Bare", "PSP");
  printRow("Live view, click to painted frame, median", theirs.p50, ours.p50, { unit: "ms" });
  printRow("Live view, click to painted frame, p95", theirs.p95, ours.p95, { unit: "ms" });
  if (ours.p95 >= TARGET.milliseconds) console.log(`  not under the target of ${TARGET.milliseconds} ms`);
  for (const [name, motion] of [
    ["box", "a box on a plain page"],
    ["page", "a page of text scrolls"],
  ] as const) {
    printRow(`Live view at 1280x720, ${motion}`, theirs[name], ours[name], { unit: "fps" });
    if (ours[name] < TARGET.framesASecond) console.log(`  below the target of ${TARGET.framesASecond} fps`);
  }

  await pages.bare.close();
  await watchMemory(pages.psp, psp.pid, local.pid, minutes);
}

/** Over plain CDP, since Playwright has the browser report every WebSocket message, frames and all. */
async function openViewer(browser: string, url: string) {
  const connection = await connectCdp(new URL(browser));
  const { targetId } = await connection.send("Target.createTarget", { url: "about:blank", newWindow: true });
  const tab = await connection.attach(targetId);
  const resize = (height: number) =>
    tab.send("Emulation.setDeviceMetricsOverride", { ...SIZE, height, deviceScaleFactor: 1, mobile: false });
  async function run(expression: string): Promise<number> {
    const { result, exceptionDetails } = await tab.send(
      "Runtime.evaluate",
      { expression, awaitPromise: true },
      RUN_MS,
    );
    if (exceptionDetails) throw new Error(exceptionDetails.exception?.description);
    return result.value;
  }
  await tab.send("Page.enable");
  await tab.send("Page.addScriptToEvaluateOnNewDocument", { source: PROBE });
  await tab.send("Page.navigate", { url });
  await waitFor("the canvas", () => run("!!document.querySelector('canvas')"));
  await resize(SIZE.height + (await run("document.querySelector('canvas').getBoundingClientRect().y")));
  await waitFor("the first frame", () => run(`probe.shows(${SIZE.width}, ${SIZE.height})`));
  return {
    run,
    close: () => connection.send("Target.closeTarget", { targetId }),
    /** Milliseconds from the press to the frame that shows its effect. */
    async click(button: "left" | "middle" | "right"): Promise<number> {
      for (const type of ["mousePressed", "mouseReleased"] as const)
        await tab.send("Input.dispatchMouseEvent", { type, x: 600, y: 400, button, clickCount: 1 });
      const time = await run("probe.answered()");
      // Or every click would fall at the same point between two frames.
      await delay(30 + Math.random() * 17);
      return time;
    },
  };
}

type Viewer = Awaited<ReturnType<typeof openViewer>>;

/** Under constant motion and clicks. The first fifth is left out, since heaps and caches are still filling. */
async function watchMemory(page: Viewer, psp: number, viewer: number, minutes: number): Promise<void> {
  const samples: number[][] = [];
  await page.click("middle");
  for (const start = performance.now(); samples.length < SAMPLES; ) {
    const due = start + ((samples.length + 1) / SAMPLES) * minutes * 60_000;
    while (performance.now() < due) await page.click("left");
    const [server, local] = [megabytesOf(psp), megabytesOf(viewer)];
    samples.push([server.own, server.descendants, local.own + local.descendants]);
  }
  const fifth = SAMPLES / 5;
  printHeading("2nd fifth", "Last fifth");
  for (const [column, name] of ["PSP", "the remote browser", "the viewer's browser"].entries()) {
    const sizes = samples.map((sample) => sample[column]);
    const [early, late] = [median(sizes.slice(fifth, 2 * fifth)), median(sizes.slice(-fifth))];
    printRow(`Memory over ${minutes} minutes, ${name}`, early, late, FLAT);
  }
}

/** Resident sizes, in which shared pages count once for each process. */
function megabytesOf(root: number): { own: number; descendants: number } {
  const table = execFileSync("ps", ["-A", "-o", "pid=,ppid=,rss="], { encoding: "utf8" }).trim().split("\n");
  const rows = table.map((line) => line.trim().split(/\s+/).map(Number));
  const below = (parent: number): number =>
    rows.reduce((sum, [pid, ppid, size]) => (ppid === parent ? sum + size + below(pid) : sum), 0);
  return { own: (rows.find(([pid]) => pid === root)?.[2] ?? 0) / 1024, descendants: below(root) / 1024 };
}

function htmlServer(html: string) {
  return createServer((_, response) => response.setHeader("content-type", "text/html").end(html));
}

async function startPsp(scene: string, minutes: number) {
  const home = tempDir();
  const args = ["login", "bench", scene, "--remote", "--json", "--timeout", `${Math.ceil(minutes) + 60}m`];
  const child = spawn(process.execPath, [CLI, ...args], {
    env: { ...process.env, PSP_HOME: home.path, PSP_SERVER_URL: undefined },
    stdio: ["ignore", "pipe", "ignore"],
  });
  const closed = once(child, "close");
  const { value: line = "{}" } = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
  const { url } = JSON.parse(line);
  if (!url) throw new Error(`psp login --remote did not start: ${line}`);
  return {
    url: url as string,
    pid: child.pid as number,
    async [Symbol.asyncDispose]() {
      child.kill();
      await closed;
      home[Symbol.dispose]();
    },
  };
}

async function startBare(scene: string) {
  const remote = await startBrowser();
  const connection = await connectCdp(new URL(remote.wsUrl));
  const { targetId } = await connection.send("Target.createTarget", { url: scene });
  const tab = await connection.attach(targetId);
  await tab.send("Emulation.setDeviceMetricsOverride", { ...SIZE, deviceScaleFactor: 1, mobile: false });
  const server = htmlServer(BARE_VIEWER);
  new WebSocketServer({ server }).once("connection", (viewer) => {
    let latest = 0;
    tab.on("Page.screencastFrame", ({ sessionId, data, metadata: { timestamp = 0 } }) => {
      tab.send("Page.screencastFrameAck", { sessionId }).catch(ignoreGone);
      if (timestamp >= latest) viewer.send(Buffer.from(data, "base64"));
      latest = Math.max(latest, timestamp);
    });
    viewer.on("message", (data) => void tab.send("Input.dispatchMouseEvent", JSON.parse(String(data))));
    void tab.send("Page.startScreencast", { format: "jpeg", quality: JPEG_QUALITY, sendLastFrame: true });
  });
  const { port, close } = await listen(server);
  return { url: `http://127.0.0.1:${port}/`, [Symbol.asyncDispose]: () => close().finally(remote.close) };
}
