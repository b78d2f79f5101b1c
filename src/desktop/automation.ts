import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { PspError } from "../base/errors.js";
import { examineRequest, secretGate } from "../gateway/admission.js";
import { createGateway, type Gateway, turnAway } from "../gateway/gateway.js";
import { listen } from "../http/listen.js";
import type { Contact } from "./link.js";
import type { DesktopWindow } from "./window.js";

const NO_BROWSER = "No window has a browser now.";

/** Lets a program that has `url`, which holds a secret, drive the browser of the window that was used last. */
export async function serveAutomation(
  port: number,
  activeWindow: () => DesktopWindow | undefined,
): Promise<{ url: string; close(): void }> {
  const gate = secretGate();
  // Each ends with the connection to its browser.
  const gateways = new WeakMap<Contact, Promise<Gateway>>();
  const gatewayTo = async (window: DesktopWindow | undefined): Promise<Gateway | undefined> => {
    const contact =
      window?.windowState.state.connection.status === "connected" && window.browser?.link?.contact;
    if (!contact) return undefined;
    if (!gateways.has(contact)) gateways.set(contact, createGateway({ browser: contact.browser, gate }));
    return gateways.get(contact)?.catch(() => void gateways.delete(contact));
  };

  const answer = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    const send = (status: number, body: object): void =>
      void response
        .writeHead(status, { "content-type": "application/json", "cache-control": "no-store" })
        .end(JSON.stringify(body, null, 2));
    const { refusal, path, host } = examineRequest(request, gate);
    if (refusal) return send(refusal.status, { error: refusal.message });
    const window = activeWindow();
    const gateway = await gatewayTo(window);
    if (!window || !gateway) return send(503, { error: NO_BROWSER });
    if (path !== "/session") return gateway.request(request, response);
    const { provider, profile, tabs, activeTab } = window.windowState.state;
    send(200, {
      provider,
      ...window.browser?.link?.remote.cloud?.details,
      cdpUrl: gateway.urlAt(`http://${host}`),
      session: profile.current?.name,
      tabs: tabs.map(({ id, url, title }) => ({ id, url, title, active: id === activeTab })),
    });
  };

  const server = createServer(answer).on("upgrade", async (request, socket, head) => {
    socket.on("error", () => socket.destroy());
    const { refusal } = examineRequest(request, gate);
    const gateway = refusal ? undefined : await gatewayTo(activeWindow());
    if (gateway) gateway.upgrade(request, socket, head);
    else turnAway(socket, refusal ?? { status: 503, message: NO_BROWSER });
  });
  const bound = await listen(server, "127.0.0.1", port).catch((cause: PspError) => {
    const fix = "Set BROWSERBASE_AUTOMATION_PORT to another, or to 0 for any free one.";
    throw new PspError(cause.code, cause.message, fix, { cause });
  });
  return {
    url: `http://127.0.0.1:${bound}/${gate.token}`,
    close: () => server.close().closeAllConnections(),
  };
}
