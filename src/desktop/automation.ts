import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { PspError } from "../base/errors.js";
import { gatewayRefusal } from "../gateway/admission.js";
import { createGateway, type Gateway } from "../gateway/gateway.js";
import { listen } from "../http/listen.js";
import type { Contact } from "./link.js";
import type { DesktopWindow } from "./window.js";

/** Lets programs on this machine, and no web page, drive the browser of the window that was used last. */
export async function serveAutomation(
  port: number,
  activeWindow: () => DesktopWindow | undefined,
): Promise<{ url: string; close(): void }> {
  // Each ends with its browser's line.
  const gateways = new WeakMap<Contact, Promise<Gateway>>();
  const gatewayTo = async (window: DesktopWindow | undefined): Promise<Gateway | undefined> => {
    const contact =
      window?.windowState.state.connection.status === "connected" && window.browser?.link?.contact;
    if (!contact) return undefined;
    // With headers, the gateway does not offer the tabs' own sockets, which a shared line lacks.
    const upstreamHeaders = window.context.config.provider === "local" ? undefined : {};
    if (!gateways.has(contact))
      gateways.set(contact, createGateway({ upstream: contact.wsUrl, upstreamHeaders }));
    return gateways.get(contact)?.catch(() => void gateways.delete(contact));
  };

  const answer = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    const send = (status: number, body: object): void =>
      void response
        .writeHead(status, { "content-type": "application/json", "cache-control": "no-store" })
        .end(JSON.stringify(body, null, 2));
    const refusal = gatewayRefusal(request, new URLSearchParams(), undefined);
    if (refusal) return send(refusal.status, { error: refusal.message });
    const window = activeWindow();
    const gateway = await gatewayTo(window);
    if (!window || !gateway) return send(503, { error: "No window has a browser now." });
    if (request.url?.split("?")[0] !== "/session") return gateway.request(request, response);
    const { provider, profile, tabs, activeTab } = window.windowState.state;
    send(200, {
      provider,
      ...window.browser?.link?.remote.details,
      cdpUrl: gateway.urlAt(`http://${request.headers.host}`),
      session: profile.current?.name,
      tabs: tabs.map(({ id, url, title }) => ({ id, url, title, active: id === activeTab })),
    });
  };

  const server = createServer(answer).on("upgrade", async (request, socket, head) => {
    socket.on("error", () => socket.destroy());
    const gateway = await gatewayTo(activeWindow());
    if (gateway) gateway.upgrade(request, socket, head);
    else socket.end("HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\n\r\n");
  });
  const bound = await listen(server, "127.0.0.1", port).catch((cause: PspError) => {
    const fix = "Set BROWSERBASE_AUTOMATION_PORT to another, or to 0 for any free one.";
    throw new PspError(cause.code, cause.message, fix, { cause });
  });
  return { url: `http://127.0.0.1:${bound}`, close: () => server.close().closeAllConnections() };
}
