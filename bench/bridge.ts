import { spawn } from "node:child_process";
import { once } from "node:events";
import type { BridgeReady } from "../src/bridge/bridge.js";
import { connectCdp } from "../src/driver/cdp/connect.js";
import { chromiumForAPerson, endpointIn } from "../tests/support/port-browser.js";
import { tempDir } from "../tests/support/temp.js";
import { startXvfb } from "../tests/support/xvfb.js";
import { interleave, median, printHeading, printRow, settle, timed } from "./measure.js";
import { CLI } from "./processes.js";

const MOST = { unit: "µs", atMost: 2 };
const REPLIES = [
  { label: "CDP round trip to a page", expression: "6 * 7", value: 42, share: 1 },
  { label: "CDP round trip, 1 MB reply", expression: "'x'.repeat(1e6)", value: "x".repeat(1e6), share: 0.02 },
];

/** One command at a time to the same tab: through a real `psp bridge`, and through the browser's own port. */
export async function benchBridge({ rounds = 9, trips = 1000, cli = CLI } = {}): Promise<void> {
  using home = tempDir();
  await using screen = process.platform === "linux" ? await startXvfb() : undefined;
  const bridge = spawn(process.execPath, [cli, "bridge", "--profile", "bench", "--port", "0", "--json"], {
    env: {
      ...process.env,
      PSP_HOME: home.path,
      PSP_HOST_BRIDGE_PROFILE_ROOT: home.path,
      DISPLAY: screen?.display,
      // The direct route needs a debugging port.
      PSP_BROWSER_PATH: chromiumForAPerson(home.path),
    },
    stdio: ["ignore", "pipe", "ignore"],
  });
  const exited = once(bridge, "exit");
  try {
    const [line] = await once(bridge.stdout, "data", { signal: AbortSignal.timeout(90_000) });
    const { url, token }: BridgeReady = JSON.parse(String(line));
    if (!url) throw new Error(`The bridge did not start: ${line}`);
    const pages = await Promise.all(
      [endpointIn(home.file("bench")), `${url}/?token=${token}`].map(firstPage),
    );
    await settle();
    printHeading("Direct", "Bridge");
    for (const { label, expression, value, share } of REPLIES) {
      const [direct, bridged] = pages.map((page) => async () => {
        const times: number[] = [];
        while (times.length < trips * share) {
          const [seconds, { result }] = await timed(() => page.send("Runtime.evaluate", { expression }));
          if (result.value !== value) throw new Error("The page gave a wrong answer.");
          times.push(seconds * 1e6);
        }
        return median(times);
      });
      const figures = await interleave(rounds, { direct, bridged });
      printRow(label, figures.direct, figures.bridged, MOST);
    }
  } finally {
    bridge.kill();
    await exited;
  }
}

async function firstPage(url: string) {
  const browser = await connectCdp(new URL(url));
  const { targetInfos } = await browser.send("Target.getTargets");
  return browser.attach(targetInfos.find(({ type }) => type === "page")!.targetId);
}
