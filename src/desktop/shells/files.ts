import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname } from "node:path";
import { PspError } from "../../base/errors.js";
import { browserEnv } from "../../browsers/launch.js";
import type { Settings } from "../../system/settings.js";
import type { Shell } from "../shell.js";

/** Opens and shows files with the system's own programs, which outlive PSP and get none of its keys. */
export function systemFiles({ platform, env }: Settings): Pick<Shell, "openFile" | "showFile"> {
  const program = platform === "darwin" ? "open" : platform === "win32" ? "explorer.exe" : "xdg-open";
  const run = async (...args: string[]): Promise<void> => {
    const child = spawn(program, args, { env: browserEnv(env), detached: true, stdio: "ignore" });
    child.unref();
    await once(child, "spawn").catch((cause: unknown) => {
      const fix = "Open the file from your downloads folder.";
      throw new PspError("command_failed", `Could not run ${program}.`, fix, { cause });
    });
  };
  return {
    openFile: (path) => run(path),
    showFile(path) {
      if (platform === "darwin") return run("-R", path);
      return platform === "win32" ? run("/select,", path) : run(dirname(path));
    },
  };
}
