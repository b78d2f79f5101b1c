import { writeSync } from "node:fs";

// In kilobytes, on the pipe that the benchmark keeps for it.
process.on("exit", () => writeSync(3, String(process.resourceUsage().maxRSS)));
