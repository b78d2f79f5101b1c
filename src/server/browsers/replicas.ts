import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import type { IncomingMessage } from "node:http";
import { type AddressInfo, connect, type Socket } from "node:net";
import { networkInterfaces } from "node:os";
import type { Duplex } from "node:stream";
import { connect as connectTls, TLSSocket } from "node:tls";
import { PspError } from "../../base/errors.js";
import { cdpOver } from "../../driver/cdp/connect.js";
import type { BrowserSession } from "../../driver/cdp/session.js";
import { openSocket } from "../../driver/socket.js";
import type { ServerContext } from "../context.js";
import { type Entry, prefixOf, type ReplicaAddress } from "./registry.js";

const CONNECT_MS = 5000;
const PASSED_ON = "x-psp-passed-on";

/** PSP_REPLICA_ADDRESS, or else where this replica listens. */
export async function ownAddress({ app, options, settings }: ServerContext): Promise<ReplicaAddress> {
  const { address, port } = app.server.address() as AddressInfo;
  const outward = Object.values(networkInterfaces())
    .flat()
    .find((one) => one?.family === "IPv4" && !one.internal);
  const host = ["0.0.0.0", "::"].includes(address) ? (outward?.address ?? "127.0.0.1") : address;
  const [, givenHost, givenPort] =
    /^\[?(.+?)\]?(?::(\d+))?$/.exec(settings.env.PSP_REPLICA_ADDRESS ?? "") ?? [];
  const certificate = options.tls && new X509Certificate(await readFile(options.tls.certFile));
  return {
    host: givenHost ?? host,
    port: Number(givenPort ?? port),
    fingerprint: certificate?.fingerprint256,
  };
}

/** Joins an upgrade to the replica that has its browser, byte for byte. That one checks the token. */
export async function passOn(
  request: IncomingMessage,
  socket: Duplex,
  head: Buffer,
  address: ReplicaAddress,
): Promise<void> {
  // The address leads to a replica that does not have it either, which must not pass it on again.
  if (request.headers[PASSED_ON]) throw unreachable();
  const far = await dial(address);
  if (socket.destroyed) return void far.destroy();
  const fields = Object.entries({ ...request.headers, [PASSED_ON]: "1" }).map(
    ([name, value]) => `${name}: ${value}\r\n`,
  );
  far.write(`GET ${request.url} HTTP/1.1\r\n${fields.join("")}\r\n`, "latin1");
  far.write(head);
  socket.on("close", () => far.destroy()).pipe(far);
  far.on("close", () => socket.end()).pipe(socket);
}

/** A session on a browser that another replica runs. */
export async function connectOnReplica({
  browser,
  token,
  address,
}: Entry): Promise<Required<BrowserSession>> {
  const url = new URL(`ws://127.0.0.1${prefixOf(browser.id)}/devtools/browser?token=${token}`);
  return cdpOver(await openSocket(url, { over: await dial(address), headers: { [PASSED_ON]: "1" } }));
}

async function dial({ host, port, fingerprint }: ReplicaAddress): Promise<Socket> {
  // A certificate names the service and not the replica, so it is recognised by its fingerprint.
  const far = fingerprint ? connectTls({ host, port, rejectUnauthorized: false }) : connect({ host, port });
  far.setNoDelay().on("error", () => far.destroy());
  try {
    await once(far, fingerprint ? "secureConnect" : "connect", { signal: AbortSignal.timeout(CONNECT_MS) });
    if (far instanceof TLSSocket && far.getPeerCertificate().fingerprint256 !== fingerprint)
      throw unreachable();
    return far.setKeepAlive(true, 30_000);
  } catch (cause) {
    far.destroy();
    throw unreachable(cause);
  }
}

function unreachable(cause?: unknown): PspError {
  return new PspError(
    "browser_unreachable",
    "The replica that runs this browser could not be reached from the one that took the request.",
    "The server's operator must let replicas reach each other, and may need to set PSP_REPLICA_ADDRESS.",
    { cause },
  );
}
