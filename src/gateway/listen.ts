import { createServer } from "node:http";
import { listen } from "../http/listen.js";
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
  const server = createServer(gateway.request).on("upgrade", gateway.upgrade);
  const port = await listen(server, host, wanted).catch(async (error: unknown) => {
    await gateway.close();
    throw error;
  });
  const stopListening = (): void => server.close().closeAllConnections();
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
