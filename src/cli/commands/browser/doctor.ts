import { table } from "../../print/text.js";
import type { CommandSpec } from "../command.js";

export const doctor: CommandSpec<{ browserUrl?: string }> = {
  name: "doctor",
  summary: "Check that this machine and its browser are ready for PSP",
  examples: ["psp doctor", "psp doctor --browser-url http://127.0.0.1:9222"],
  declare: (command) =>
    command.option("--browser-url <url>", "check this running browser, rather than start one"),
  async run(_args, { browserUrl }, cli) {
    const { doctor } = await import("../../../operations/doctor.js");
    const checks = await doctor({ browserUrl, signal: cli.signal, onProgress: cli.onProgress }, cli);
    const ok = checks.every(({ status }) => status !== "failed");
    const rows = checks.flatMap(({ check, status, detail, fix }) => [
      [status, check, detail],
      ...(fix ? [["", "", `Fix: ${fix}`]] : []),
    ]);
    return { json: { ok, checks }, text: table(rows), exitCode: ok ? 0 : 1 };
  },
};
