import { existsSync, readFileSync } from "node:fs";
import { run, SetupError, say, succeeds } from "./run.mjs";

const APT = ["apt-get", "-y", "-o", "DPkg::Lock::Timeout=300", "--no-install-recommends"];
const MANAGERS = {
  apt: { refresh: ["apt-get", "update"], install: [...APT, "install"], byHand: "apt-get install" },
  dnf: { install: ["dnf", "install", "-y"], byHand: "dnf install" },
  apk: { install: ["apk", "add", "--no-cache"], byHand: "apk add" },
  // No refresh: on Arch, one without a full upgrade can break the system.
  pacman: { install: ["pacman", "-S", "--needed", "--noconfirm"], byHand: "pacman -S" },
};

/** The system's package manager, or undefined where there is none that set-up knows. */
export function packageManager({ settings, hasProgram }) {
  if (settings.platform !== "linux") return undefined;
  const name = Object.keys(MANAGERS).find((key) => hasProgram(MANAGERS[key].install[0]));
  if (!name) return undefined;
  const { refresh, install, byHand } = MANAGERS[name];
  const root = process.getuid() === 0;
  const release = existsSync("/etc/os-release") ? readFileSync("/etc/os-release", "utf8") : "";
  let refreshed = false;

  /** Whether the command worked. A failure is shown, and the caller decides what follows. */
  function attempt(command) {
    const [program, ...args] = [
      ...(root ? [] : ["sudo", "-n"]),
      "env",
      "DEBIAN_FRONTEND=noninteractive",
      ...command,
    ];
    try {
      run(program, args);
      return true;
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      say(error.message);
      return false;
    }
  }

  function change(what, command) {
    if (!root && !succeeds("sudo", ["-n", "true"])) return false;
    say(`Installing ${what}`);
    // One broken source fails the refresh, yet the others may still have the packages.
    if (refresh && !refreshed) attempt(refresh);
    refreshed = true;
    return attempt(command);
  }

  return {
    name,
    isUbuntu: /^ID(_LIKE)?=.*ubuntu/m.test(release),
    /** Does nothing without root or passwordless sudo. */
    install: (packages) => change(packages.join(", "), [...install, ...packages]),
    /** For apt alone: installs whatever meets these Debian dependency lines. */
    satisfy: (what, dependencies) => change(what, [...APT, "satisfy", ...dependencies]),
    commandFor: (packages) => `sudo ${byHand} ${packages.join(" ")}`,
  };
}
