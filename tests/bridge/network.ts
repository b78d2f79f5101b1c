import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { startProgram } from "./support.js";

export const HOST_ADDRESS = "172.17.0.1";

/**
 * Two new network namespaces, joined by a veth pair as Docker joins a container to its host. Neither
 * has a route anywhere else, and the machine's own namespace is not touched. Each lasts as long as a
 * process that waits on its input, and a user namespace lets any user make them.
 */
export async function startNetwork(hostsFile: string) {
  const holder = ["sh", "-c", "echo made; exec cat"];
  const enter = (pid?: number) => ["nsenter", "--preserve-credentials", "--user", "--net", `--target=${pid}`];
  const first = startProgram(["unshare", "--map-root-user", "--net", ...holder]);
  await first.printed(/^made$/m);
  const host = enter(first.child.pid);
  const second = startProgram([...host, "unshare", "--net", ...holder]);
  await second.printed(/^made$/m);
  const container = enter(second.child.pid);

  const ip = ([program, ...args]: string[], commands: string[]) =>
    execFileSync(program, [...args, "ip", "-batch", "-"], {
      input: commands.join("\n"),
      env: { PATH: `${process.env.PATH}:/usr/sbin:/sbin` },
    });
  ip(host, [
    "link set lo up",
    `link add docker0 type veth peer name eth0 netns ${second.child.pid}`,
    `address add ${HOST_ADDRESS}/16 dev docker0`,
    "link set docker0 up",
  ]);
  writeFileSync(hostsFile, `127.0.0.1 localhost\n${HOST_ADDRESS} host.docker.internal\n`);
  const extraHosts = [
    "unshare",
    "--mount",
    "sh",
    "-c",
    'mount --bind "$0" /etc/hosts && exec "$@"',
    hostsFile,
  ];

  return {
    /** Words to put before a command. */
    host,
    container: [...container, ...extraHosts],
    /** Until then docker0 has no carrier, as on a host where no container runs. */
    startContainer: () =>
      ip(container, ["link set lo up", "address add 172.17.0.2/16 dev eth0", "link set eth0 up"]),
    async close() {
      await Promise.all([first[Symbol.asyncDispose](), second[Symbol.asyncDispose]()]);
    },
  };
}
