import { spawnSync } from "node:child_process";

const COMMAND_MS = 20 * 60_000;

/** A failure whose message is all that the person needs. */
export class SetupError extends Error {}

export function say(message) {
  console.error(`setup: ${message}`);
}

/** Runs a command, and shows its output only if it fails. */
export function run(command, args, options = {}) {
  const { status, error, stdout, stderr } = spawnSync(command, args, {
    encoding: "utf8",
    stdio: ["ignore", "pipe", "pipe"],
    maxBuffer: 64 * 1024 * 1024,
    timeout: COMMAND_MS,
    ...options,
  });
  if (status === 0) return;
  const output = error?.message ?? `${stdout}${stderr}`.trim().split("\n").slice(-30).join("\n");
  throw new SetupError(`\`${[command, ...args].join(" ")}\` failed:\n${output}`);
}

export function succeeds(command, args) {
  return spawnSync(command, args, { stdio: "ignore", timeout: 60_000 }).status === 0;
}
