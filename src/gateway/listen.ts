import { createServer } from "node:http";
import { listen } from "../http/listen.js";
import { createGateway, type Gateway, type GatewayOptions } from "./gateway.js";

export interface ListeningGateway extends Gateway {
  readonly port: number;
  /** `host:port`. */
  readonly address: string;
  readonly wsUrl: string;
}

/** A gateway with a listener of its own: by default on a free loopback port. */
export async function listenGateway(
  options: GatewayOptions,
  { host = "127.0.0.1", port: wanted = 0 } = {},
): Promise<ListeningGateway> {
  const gateway = await createGateway(options);
  const server = createServer(gateway.request).on("upgrade", gateway.upgrade);
  const port = await listen(server, host, wanted).catch(async (error: unknown) => {
    await gateway.close();
    throw error;
  });
  const address = `${host.includes(":") ? `[${host}]` : host}:${port}`;
  return {
    ...gateway,
    port,
    address,
    wsUrl: gateway.urlAt(`http://${address}`),
    async close(reason) {
      server.close();
      server.closeAllConnections();
      await gateway.close(reason);
    },
  };
}
