import { spawnSync } from "node:child_process";
import { lstatSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { ifPresent, isRunning, lockOwner, textOf } from "../profile-files.js";
import { isInUse } from "./discover-chromium.js";
import type { DataFolder } from "./profile.js";

/** Where the browser that is running on a user data folder says it can be debugged, if anywhere. */
export function offeredEndpoint(data: DataFolder): URL | undefined {
  if (!isInUse(data)) return undefined;
  const owner = lockOwner(join(data.path, "SingletonLock"));
  // A Mac's host name changes with its network, so another name alone does not mean another machine.
  if (owner && owner.host !== hostname() && !isRunning(owner.pid)) return undefined;
  const port = owner && data.packaging !== "flatpak" ? portOnCommandLine(owner.pid) : undefined;
  return port ? new URL(`http://127.0.0.1:${port}`) : fromPortFile(data.path);
}

function fromPortFile(folder: string): URL | undefined {
  const written = (name: string): number =>
    ifPresent(join(folder, name), (path) => lstatSync(path).mtimeMs) ?? 0;
  // The file outlives its browser, and another program may have that port by now.
  if (written("DevToolsActivePort") < Math.max(written("SingletonLock"), written("lockfile")))
    return undefined;
  const [, port, path] =
    /^(\d+)\r?\n(\/devtools\/browser[\w/-]*)/.exec(textOf(join(folder, "DevToolsActivePort")) ?? "") ?? [];
  const url = `ws://127.0.0.1:${port}${path}`;
  return port && URL.canParse(url) ? new URL(url) : undefined;
}

/** A browser that is told its port writes no port file. */
function portOnCommandLine(pid: number): number | undefined {
  const command =
    process.platform === "linux"
      ? textOf(`/proc/${pid}/cmdline`)
      : spawnSync("/bin/ps", ["-ww", "-o", "command=", "-p", String(pid)], {
          encoding: "utf8",
          timeout: 5000,
        }).stdout;
  const port = Number([...(command ?? "").matchAll(/--remote-debugging-port=(\d+)/g)].at(-1)?.[1]);
  return port > 0 && port < 65_536 ? port : undefined;
}
