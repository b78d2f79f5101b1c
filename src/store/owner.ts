import { createHash, randomUUID } from "node:crypto";
import { readFileSync, readlinkSync } from "node:fs";
import { hostname, networkInterfaces, userInfo } from "node:os";
import { hasCode } from "../base/errors.js";
import type { Owner } from "../contract/record.js";
import type { Actor } from "./hosted.js";

let self: Owner | undefined;

/** This process. Nothing here comes from a folder that containers or machines might share. */
export function thisOwner(): Owner {
  if (self) return self;
  const linux = process.platform === "linux";
  // What cannot be read gets a value that matches nobody, so that only the heartbeat decides.
  const machine = attempt(linux ? bootId : hardwareAddresses) ?? randomUUID();
  self = {
    hostId: createHash("sha256").update(`${hostname()} ${machine}`).digest("hex").slice(0, 16),
    pidNamespace: linux ? (attempt(() => readlinkSync("/proc/self/ns/pid")) ?? randomUUID()) : "",
    pid: process.pid,
    user: `${attempt(() => userInfo().username) ?? "unknown"}@${hostname()}`,
  };
  return self;
}

export function thisActor(): Actor {
  const { user, pid } = thisOwner();
  return { by: user, pid };
}

/** A PID means something only on its own host and in its own namespace. */
export function isKnownDead(owner: Owner): boolean {
  const { hostId, pidNamespace } = thisOwner();
  if (owner.hostId !== hostId || owner.pidNamespace !== pidNamespace) return false;
  try {
    process.kill(owner.pid, 0);
    return false;
  } catch (error) {
    return hasCode(error, "ESRCH");
  }
}

function bootId(): string {
  return readFileSync("/proc/sys/kernel/random/boot_id", "utf8");
}

function hardwareAddresses(): string {
  const addresses = Object.values(networkInterfaces()).flatMap((list) => list?.map(({ mac }) => mac) ?? []);
  return [...new Set(addresses)].sort().join();
}

function attempt(read: () => string): string | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
