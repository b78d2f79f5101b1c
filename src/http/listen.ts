import { once } from "node:events";
import type { AddressInfo, Server } from "node:net";
import { hasCode, messageOf, PspError } from "../base/errors.js";

/** Starts listening, and gives the port. */
export async function listen(server: Server, host: string, port: number): Promise<number> {
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    throw listenError(error, host, port);
  }
  return (server.address() as AddressInfo).port;
}

function listenError(cause: unknown, host: string, port: number): PspError {
  const failure = (message: string, fix: string): PspError =>
    new PspError("listen_failed", message, fix, { cause });
  const another = "Choose another with --port, or give --port 0 for any free one.";
  if (hasCode(cause, "EADDRINUSE")) return failure(`Port ${port} is not free on ${host}.`, another);
  if (hasCode(cause, "EACCES")) return failure(`This user may not listen on port ${port}.`, another);
  if (hasCode(cause, "EADDRNOTAVAIL", "ENOTFOUND", "EAI_AGAIN"))
    return failure(`${host} is not an address of this machine.`, "Give one that is, such as 127.0.0.1.");
  return failure(`Could not listen on ${host}, port ${port}: ${messageOf(cause)}.`, another);
}
