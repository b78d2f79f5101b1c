import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { hasCode } from "../base/errors.js";
import { listen } from "../http/listen.js";
import { closeOnFailure } from "../system/cleanup.js";
import { secretGate } from "./admission.js";
import { createGateway, type Gateway, type GatewayOptions } from "./gateway.js";

export interface ListeningGateway extends Gateway {
  readonly port: number;
  /** Works as it is, so it is a credential. */
  readonly cdpUrl: string;
  /** The same for chromedriver, as `SECRET.localhost:PORT`. Only for a gateway that made its own secret. */
  readonly debuggerAddress: string;
}

/** A gateway with a listener of its own: by default on a free loopback port, with a new secret. */
export async function listenGateway(
  { gate = secretGate(), ...options }: Omit<GatewayOptions, "gate"> & Partial<Pick<GatewayOptions, "gate">>,
  { host = "127.0.0.1", port: wanted = 0 } = {},
): Promise<ListeningGateway> {
  const gateway = await createGateway({ ...options, gate });
  const newServer = (): Server => createServer(gateway.request).on("upgrade", gateway.upgrade);
  const servers = [newServer(), newServer()] as const;
  const stopListening = (): void => {
    for (const server of servers) server.close().closeAllConnections();
  };
  const listening = gate.inAddress ? listenOnBothLoopbacks(...servers) : listen(servers[0], host, wanted);
  const port = await closeOnFailure(gateway, () => listening);
  void gateway.ended.then(stopListening);
  return {
    ...gateway,
    port,
    cdpUrl: gateway.urlAt(`http://${host.includes(":") ? `[${host}]` : host}:${port}`),
    debuggerAddress: `${gate.token}.localhost:${port}`,
    close(reason) {
      stopListening();
      return gateway.close(reason);
    },
  };
}

/** `SECRET.localhost` also means ::1, where another user could otherwise listen and be sent the secret. */
async function listenOnBothLoopbacks(ipv4: Server, ipv6: Server): Promise<number> {
  for (;;) {
    const port = await listen(ipv4, "127.0.0.1", 0);
    // Any other failure means that this machine has no IPv6.
    const taken = await once(ipv6.listen(port, "::1"), "listening").then(
      () => false,
      (error: unknown) => hasCode(error, "EADDRINUSE"),
    );
    if (!taken) return port;
    await once(ipv4.close(), "close");
  }
}
