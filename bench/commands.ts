import { join } from "node:path";
import { startBrowser } from "../tests/support/browser.js";
import { page, startSite } from "../tests/support/site.js";
import { tempDir } from "../tests/support/temp.js";
import { inTurn, median, printHeading, printRow, settle } from "./measure.js";
import { CLI, type Cost, costOf, PIPED_JOB, PLAYWRIGHT_JOB } from "./processes.js";
import { checkArrived, hostsOf, scaled, tour, type Workload } from "./workloads.js";

type Tool = keyof typeof TOOLS;

const TOOLS = {
  PSP: {
    capture: (url: string, file: string, origins: string[]) => [
      ...[CLI, "capture", "--browser-url", url, "--output", file, "--strict"],
      ...origins.flatMap((origin) => ["--origin", origin]),
    ],
    restore: (url: string, file: string) => [
      CLI,
      "restore",
      "--browser-url",
      url,
      "--session",
      file,
      "--strict",
    ],
  },
  Playwright: {
    capture: (url: string, file: string, origins: string[]) => [
      PLAYWRIGHT_JOB,
      "capture",
      url,
      file,
      ...origins,
    ],
    restore: (url: string, file: string) => [PLAYWRIGHT_JOB, "restore", url, file],
  },
};

/** Whole processes: start Node, attach to a running browser, and write or read a file. */
async function measure(workload: Workload, tools: Tool[], rounds: number) {
  using folder = tempDir();
  await using site = await startSite({ hosts: hostsOf(workload) }, () => page("Benchmark"));
  const origins = hostsOf(workload).map(site.origin);
  const file = (tool: Tool) => join(folder.path, `${tool}.json`);
  const medians = async (run: (tool: Tool, round: number) => Promise<Cost>) => {
    const all = await inTurn(
      rounds,
      Object.fromEntries(tools.map((tool) => [tool, (n: number) => run(tool, n)])),
    );
    return tools.map((tool) => ({
      seconds: median(all[tool].map(({ seconds }) => seconds)),
      megabytes: median(all[tool].map(({ megabytes }) => megabytes)),
    }));
  };

  await using source = await startBrowser();
  const planted = await tour(source.person, origins, workload);
  await source.person.disconnect();
  const capture = await medians(async (tool) => {
    await settle();
    return costOf(TOOLS[tool].capture(source.wsUrl, file(tool), origins));
  });
  await source.close();

  const restore = await medians(async (tool, round) => {
    if (tool === "Playwright" && workload.binaries > 0) {
      using profile = tempDir();
      const { seconds, megabytes, stdout } = await costOf([
        PIPED_JOB,
        source.browser.executable,
        profile.path,
        file(tool),
      ]);
      await using reopened =
        round === 0 ? await startBrowser({ userDataDir: profile.path, passwordStore: "basic" }) : undefined;
      if (reopened) await checkArrived(tool, reopened.person, origins, planted);
      return { seconds: seconds - Number(stdout), megabytes };
    }
    await using browser = await startBrowser();
    await settle();
    const cost = await costOf(TOOLS[tool].restore(browser.wsUrl, file(tool)));
    if (round === 0) await checkArrived(tool, browser.person, origins, planted);
    return cost;
  });
  return { capture, restore };
}

export async function benchCommands(workload: Workload, rounds: number) {
  const results = await measure(workload, ["PSP", "Playwright"], rounds);
  for (const job of ["capture", "restore"] as const) {
    const [psp, peer] = results[job];
    const label = `${workload.name}: ${job}, whole process`;
    printRow(label, psp.seconds, peer.seconds, { atLeast: workload.targets[job] });
    printRow(`${label}, peak memory`, psp.megabytes, peer.megabytes, { unit: "MB", atLeast: 1 });
  }
}

/** One round at each size, since the largest takes minutes. */
export async function benchGrowth(workloads: Workload[]) {
  printHeading("As it is", "Grown");
  for (const workload of workloads) {
    const { name, growth } = workload;
    const small = await measure(workload, ["PSP"], 1);
    const large = await measure(scaled(workload), ["PSP"], 1);
    for (const job of ["capture", "restore"] as const) {
      const [[before], [after]] = [small[job], large[job]];
      const label = `${name} x ${growth}: ${job}`;
      printRow(label, before.seconds, after.seconds, { atMost: growth });
      printRow(`${label}, peak memory`, before.megabytes, after.megabytes, { unit: "MB", atMost: growth });
    }
  }
}
