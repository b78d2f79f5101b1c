import { spawnSync } from "node:child_process";
import { isIP } from "node:net";
import { hostname, networkInterfaces } from "node:os";
import { badUsage } from "../base/errors.js";
import { findProgram } from "../browsers/find.js";
import { isLoopback } from "../session/site.js";
import type { Settings } from "../system/settings.js";

const DOCKER_HOST_NAME = "host.docker.internal";
const CONTAINER_NAMES = [DOCKER_HOST_NAME, "host.containers.internal"];
const DOCKER_INTERFACE = "docker0";
const WILDCARDS = ["0.0.0.0", "[::]", "[::ffff:0:0]"];

export interface BindOptions {
  /** An IP address, `localhost`, or `docker` for wherever this system's containers reach their host. */
  bindHost?: string;
  allowPublicBind?: boolean;
  /** More names that clients may call the bridge by. */
  allowHosts?: readonly string[];
}

export interface Binding {
  /** To listen on. */
  address: string;
  /** What a program on this machine puts in its URL. */
  localName: string;
  /** What a container puts in its URL. */
  containerName: string;
  /** The Host headers to answer to. */
  hostnames: string[];
  warning?: string;
}

export function chooseBinding(options: BindOptions, settings: Settings): Binding {
  const docker = settings.platform === "linux" ? dockerAddress(settings) : undefined;
  const address = addressFor(options.bindHost ?? "localhost", docker, settings);
  const name = urlName(address);
  const hostnames = [...CONTAINER_NAMES, name, ...(options.allowHosts ?? []).map(allowedName)];
  const binding = { address, localName: name, containerName: DOCKER_HOST_NAME, hostnames };
  if (address === docker) return binding;
  if (isLoopback(name))
    return { ...binding, warning: settings.platform === "linux" ? loopbackWarning(docker) : undefined };
  const exposure = "The token is all that keeps them from your logins, and nothing is encrypted.";
  if (!WILDCARDS.includes(name))
    return {
      ...binding,
      containerName: name,
      warning: `Whoever can reach ${name} can reach the bridge. ${exposure}`,
    };
  if (!options.allowPublicBind) {
    throw badUsage(
      `Listening on ${address} would offer your logged-in browser to every network that this machine is on.`,
      "Use --bind-host docker, which is meant for containers. If you do mean every network, add --allow-public-bind.",
    );
  }
  const own = Object.values(networkInterfaces()).flatMap((list = []) => list.map((one) => one.address));
  return {
    ...binding,
    localName: "127.0.0.1",
    hostnames: [...hostnames, hostname().toLowerCase(), ...[...own, docker ?? []].flat().map(urlName)],
    warning: `Everyone on this machine's networks can reach the bridge. ${exposure}`,
  };
}

function addressFor(wanted: string, docker: string | undefined, { platform }: Settings): string {
  // Docker Desktop delivers host.docker.internal to the host's loopback.
  if (wanted === "localhost" || (wanted === "docker" && platform !== "linux")) return "127.0.0.1";
  if (wanted === "docker") {
    if (docker) return docker;
    throw badUsage(
      `Docker's bridge address was not found: this machine has no ${DOCKER_INTERFACE} interface.`,
      "Start Docker, or give --bind-host the gateway address of your containers' network. With Docker Desktop, leave the flag out.",
    );
  }
  // A name could resolve to a wildcard, so only addresses are taken.
  const address = wanted.replace(/^\[(.*)\]$/, "$1");
  if (isIP(address) && !address.includes("%")) return address;
  throw badUsage(
    `${JSON.stringify(wanted.slice(0, 80))} is not an IP address to listen on.`,
    "Give --bind-host an address of this machine, such as 172.17.0.1, or the word docker.",
  );
}

function dockerAddress(settings: Settings): string | undefined {
  const running = networkInterfaces()[DOCKER_INTERFACE]?.find(({ family }) => family === "IPv4");
  if (running) return running.address;
  // Node lists no interface that lacks a carrier, as this one does until a container starts.
  const ip = findProgram("ip", settings) ?? "/usr/sbin/ip";
  const args = ["-4", "-o", "address", "show", "dev", DOCKER_INTERFACE];
  return /\binet ([\d.]+)/.exec(spawnSync(ip, args, { encoding: "utf8", timeout: 5000 }).stdout ?? "")?.[1];
}

function loopbackWarning(docker: string | undefined): string {
  const found = docker ?? "Docker's bridge address (usually 172.17.0.1, and not found here)";
  return `On Linux a container cannot reach this machine's loopback, unless it runs under Docker Desktop. Add --bind-host docker to listen on ${found}.`;
}

/** As it stands in a URL, and so in a Host header. */
function urlName(address: string): string {
  return new URL(`http://${address.includes(":") ? `[${address}]` : address}`).hostname;
}

function allowedName(name: string): string {
  if (isIP(name) && !name.includes("%")) return urlName(name);
  if (/^([\w.-]+|\[[\da-f:]+\])$/i.test(name)) return name.toLowerCase();
  throw badUsage(
    `${JSON.stringify(name.slice(0, 80))} is not a host name.`,
    "Give --allow-host a name alone, with no scheme, port or wildcard.",
  );
}
