import { readFileSync, writeSync } from "node:fs";

// On Linux, maxRSS starts from the parent's size, which would hide any peak below it.
const peakKilobytes = () =>
  process.platform === "linux"
    ? /VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1]
    : process.resourceUsage().maxRSS;

// On the pipe that the benchmark keeps for it.
process.on("exit", () => writeSync(3, String(peakKilobytes())));
