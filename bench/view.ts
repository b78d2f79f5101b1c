import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { chromium, type Page } from "playwright-core";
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
  await using browser = await chromium.connectOverCDP(local.wsUrl);

  async function view(url: string): Promise<Page> {
    const page = await browser.newPage({ viewport: SIZE });
    await page.addInitScript(PROBE);
    await page.goto(url);
    const top = (await page.locator("canvas").boundingBox())?.y ?? 0;
    await page.setViewportSize({ ...SIZE, height: SIZE.height + top });
    await waitFor("the first frame", () => page.evaluate(`probe.shows(${SIZE.width}, ${SIZE.height})`));
    return page;
  }
  const pages = { bare: await view(bare.url), psp: await view(psp.url) };
  const measure = async (page: Page) => {
    await settle();
    const times = [];
    for (let count = 0; count < clicks; count++) times.push(await click(page, "left"));
    await click(page, "middle");
    const rate = await page.evaluate<number>(`probe.rate(${seconds})`);
    await click(page, "middle");
    return { times, rate };
  };
  const results = await inTurn(rounds, { bare: () => measure(pages.bare), psp: () => measure(pages.psp) });
  const [theirs, ours] = [results.bare, results.psp].map((all) => {
    const times = all.flatMap(({ times }) => times).sort((a, b) => a - b);
    const p95 = times[Math.ceil(times.length * 0.95) - 1];
    return { p50: median(times), p95, rate: median(all.map(({ rate }) => rate)) };
  });
  printHeading("Bare", "PSP");
  printRow("Live view, click to painted frame, median", theirs.p50, ours.p50, { unit: "ms" });
  printRow("Live view, click to painted frame, p95", theirs.p95, ours.p95, { unit: "ms" });
  printRow("Live view, painted frames at 1280x720", theirs.rate, ours.rate, { unit: "fps" });
  if (ours.p95 >= TARGET.milliseconds) console.log(`The p95 misses the target of ${TARGET.milliseconds} ms.`);
  if (ours.rate < TARGET.framesASecond) console.log(`The rate misses the target of ${TARGET.framesASecond}.`);

  await pages.bare.close();
  await watchMemory(pages.psp, psp.pid, local.pid, minutes);
}

/** Milliseconds from the press to the frame that shows its effect. The middle button also starts and stops the motion. */
async function click(page: Page, button: "left" | "middle"): Promise<number> {
  await page.mouse.click(600, 400, { button });
  const time = await page.evaluate<number>("probe.answered()");
  // Or every click would fall at the same point between two frames.
  await delay(30 + Math.random() * 17);
  return time;
}

/** Under constant motion and clicks. The first fifth is left out, since heaps and caches are still filling. */
async function watchMemory(page: Page, psp: number, viewer: number, minutes: number): Promise<void> {
  const samples: number[][] = [];
  await click(page, "middle");
  for (const start = performance.now(); samples.length < SAMPLES; ) {
    const due = start + ((samples.length + 1) / SAMPLES) * minutes * 60_000;
    while (performance.now() < due) await click(page, "left");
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
    tab.on("Page.screencastFrame", ({ sessionId, data }) => {
      tab.send("Page.screencastFrameAck", { sessionId }).catch(ignoreGone);
      viewer.send(Buffer.from(data, "base64"));
    });
    viewer.on("message", (data) => void tab.send("Input.dispatchMouseEvent", JSON.parse(String(data))));
    void tab.send("Page.startScreencast", { format: "jpeg", quality: JPEG_QUALITY, sendLastFrame: true });
  });
  const { port, close } = await listen(server);
  return { url: `http://127.0.0.1:${port}/`, [Symbol.asyncDispose]: () => close().finally(remote.close) };
}
