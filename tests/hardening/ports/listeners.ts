import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { SocketAddress } from "node:net";
import { endianness } from "node:os";

export interface Listener {
  host: string;
  port: number;
  /** The path of the program that listens. */
  program: string;
}

const LISTENING = "0A";

/** A process may end while it is being read. */
function unlessGone<T>(read: () => T) {
  try {
    return read();
  } catch (error) {
    if (!["ENOENT", "ESRCH"].includes(error.code)) throw error;
  }
}

/** A process and all below it. One that has detached itself still has its parent. */
export function processTree(root: number) {
  const parents = readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => {
      const status = unlessGone(() => readFileSync(`/proc/${pid}/status`, "utf8")) ?? "";
      return { pid: Number(pid), parent: Number(/^PPid:\s+(\d+)/m.exec(status)?.[1]) };
    });
  const below = (pid: number): number[] => [
    pid,
    ...parents.filter(({ parent }) => parent === pid).flatMap((child) => below(child.pid)),
  ];
  return below(root);
}

export const commandLineOf = (pid: number) =>
  unlessGone(() => readFileSync(`/proc/${pid}/cmdline`, "utf8")) ?? "";

/** The TCP sockets that these processes listen on, and no others of the machine. */
export function listenersOf(pids: number[]): Listener[] {
  const owners = new Map<string, number>();
  for (const pid of pids)
    for (const fd of unlessGone(() => readdirSync(`/proc/${pid}/fd`)) ?? [])
      owners.set(unlessGone(() => readlinkSync(`/proc/${pid}/fd/${fd}`)) ?? "", pid);

  // A machine without IPv6 lacks the second table.
  const tables = ["tcp", "tcp6"].map((name) => unlessGone(() => readFileSync(`/proc/net/${name}`, "utf8")));
  return tables
    .join("\n")
    .split("\n")
    .flatMap((row) => {
      const columns = row.trim().split(/\s+/);
      const [address, state, inode] = [columns[1], columns[3], columns[9]];
      const pid = owners.get(`socket:[${inode}]`);
      if (state !== LISTENING || !pid) return [];
      const [host, port] = address.split(":");
      return {
        host: hostOf(host),
        port: Number.parseInt(port, 16),
        program: readlinkSync(`/proc/${pid}/exe`),
      };
    });
}

/** The kernel prints an address as 32-bit words. A socket on every address is reached on loopback. */
function hostOf(hex: string) {
  const bytes = Buffer.from(hex, "hex");
  if (endianness() === "LE") bytes.swap32();
  if (bytes.every((byte) => byte === 0)) return "127.0.0.1";
  if (bytes.length === 4) return bytes.join(".");
  const address = bytes.toString("hex").match(/.{4}/g)!.join(":");
  return new SocketAddress({ address, family: "ipv6" }).address;
}
